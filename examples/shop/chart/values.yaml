image: example.com/shop/app:1
replicas: 1
greeting: closed
