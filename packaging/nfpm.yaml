# packaging/build runs nfpm in the tree that it has staged.
name: softib
arch: ${ARCH}
platform: linux
version: ${VERSION}
section: net
priority: optional
maintainer: The softib project
license: Apache-2.0
description: |
  InfiniBand fabric in user space
  Runs unmodified RDMA programs and management tools on a copy of a real
  cluster, with no hardware, kernel module or root.
recommends: [ibverbs-providers]
suggests: [ibverbs-utils, perftest, infiniband-diags, tshark]
scripts:
  postinstall: debian/postinst
  postremove: debian/postrm
contents:
  - {src: debian/apparmor, dst: /usr/share/softib/apparmor/softib}
  - {src: bin/softib, dst: /usr/bin/softib}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/doc/softib, dst: /usr/share/doc/softib, type: tree}
  - {src: share/doc/softib/LICENSE, dst: /usr/share/doc/softib/copyright}
  - {src: share/bash-completion/completions/softib, dst: /usr/share/bash-completion/completions/softib}
  - {src: share/zsh/site-functions/_softib, dst: /usr/share/zsh/vendor-completions/_softib}
  - {src: share/fish/vendor_completions.d/softib.fish, dst: /usr/share/fish/vendor_completions.d/softib.fish}
