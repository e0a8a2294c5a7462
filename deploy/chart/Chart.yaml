apiVersion: v2
name: argoview
description: What Argo CD deploys across a fleet, why it lands there, and what a change would do
version: 0.2.0
appVersion: 0.2.0
