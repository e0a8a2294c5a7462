# The instances that docker-compose.yml syncs. Edits take effect within seconds.
instances: []
# instances:
#   - name: prod
#     kubeconfig: prod.kubeconfig   # beside this file; its server must be reachable from a container
#     namespace: argocd
