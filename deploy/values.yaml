# The chart's values from which `make deploy` generates this folder's manifests.
# kustomization.yaml has the settings and the image.
url: https://argoview.example.com
argocd: {readKubernetes: true}
ocm: true
databaseSecret: argoview
signIn: {issuer: "https://argocd.example.com/api/dex"}
image: {repository: argoview}
