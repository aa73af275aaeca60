version: 1
switches: [left, right]
hosts: [{name: both, adapters: [{name: dev0}, {name: dev1}]}]
links: [both/dev0 left:1, left:2 right:2, both/dev1 right:1]
subnet: {lmc: 2}
partitions:
  - {name: default, full: ALL}
  - {name: mixed, pkey: 0x11, full: both/dev0, limited: both/dev1}
  - {name: limited, pkey: 0x12, limited: both}
