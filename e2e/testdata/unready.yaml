cluster: {kubernetes: v1.33.4, leaderElection: false}
arrange:
  - timeout: 20s
    apply: {objects: [{apiVersion: v1, kind: Pod, metadata: {name: shop}, spec: {containers: [{name: shop, image: 'shop.invalid/shop:1'}]}}]}
trigger:
  - observe: {for: 1s}
