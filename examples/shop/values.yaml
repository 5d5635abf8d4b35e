replicas: 2
greeting: open
