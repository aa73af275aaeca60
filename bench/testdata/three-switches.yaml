# One host with an adapter on each leaf, so that one thread can drive both ends across three switches.
version: 1
switches: [left, spine, right]
hosts:
  - {name: both, adapters: [{name: dev0}, {name: dev1}]}
links:
  - both/dev0 left:1
  - left:2 spine:1
  - spine:2 right:2
  - both/dev1 right:1
