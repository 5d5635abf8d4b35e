cluster: {kubernetes: v1.33.4, controlPlanes: 3}
trigger:
  - {id: first, stopNode: {node: cp-0}}
  - {id: second, stopNode: {node: cp-1}}
  - {id: third, stopNode: {node: cp-2}}
  # Docker would now give cp-2 the first free address.
  - heal: {step: third}
  - heal: {step: second}
  - heal: {step: first}
