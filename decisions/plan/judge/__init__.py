"""What Argo CD's application controller does to an Application's objects. Each of its rules is one module.

The judge reads no git and no network. It is handed each app's old objects, new objects, live list and policy.
"""
