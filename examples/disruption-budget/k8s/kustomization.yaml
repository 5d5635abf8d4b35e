apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [till.yaml]
images: [{name: app, newName: example.com/shop/app, newTag: '1'}]
