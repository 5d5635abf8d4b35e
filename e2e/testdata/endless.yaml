cluster: {kubernetes: v1.33.4, leaderElection: false}
trigger:
  - {id: endless, command: {node: cp-0, run: yes this line comes again and again}}
