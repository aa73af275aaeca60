package configtest

// NetDump is the output of ibnetdiscover for one switch and two hosts.
const NetDump = `#
# Topology file: generated on a test

vendid=0x2c9
devid=0xd2f0
sysimgguid=0xa00
switchguid=0xa00(a00)
Switch	41 "S-0000000000000a00"		# "MF0;edge:MQM8700/U1" enhanced port 0 lid 1 lmc 0
[1]	"H-0000000000000b00"[1](b01) 		# "alpha mlx5_0" lid 4 4xHDR
[2]	"H-0000000000000b00"[2](b02) 		# "alpha mlx5_0" lid 6 4xFDR10
[3]	"H-0000000000000c00"[1](c00) 		# "beta HCA-1" lid 8 1xSDR

vendid=0x2c9
devid=0x101b
sysimgguid=0xb03
caguid=0xb00
Ca	2 "H-0000000000000b00"		# "alpha mlx5_0"
[1](b01) 	"S-0000000000000a00"[1]		# lid 4 lmc 1 "MF0;edge:MQM8700/U1" lid 1 4xHDR
[2](b02) 	"S-0000000000000a00"[2]		# lid 6 lmc 1 "MF0;edge:MQM8700/U1" lid 1 4xFDR10

vendid=0x2c9
devid=0x101b
caguid=0xc00
Ca	1 "H-0000000000000c00"		# "beta HCA-1"
[1](c00) 	"S-0000000000000a00"[3]		# lid 8 lmc 0 "MF0;edge:MQM8700/U1" lid 1 1xSDR
`

// PortList is the same fabric from ibnetdiscover -p.
const PortList = `DR path slid 0; dlid 0; 0 -> new Channel Adapter {0000000000000b00} portnum 1 lid 0-0 ""
SW     1  1 0x0000000000000a00 4x HDR - CA     4  1 0x0000000000000b01 ( 'edge' - 'alpha mlx5_0' )
SW     1  2 0x0000000000000a00 4x FDR10 - CA     6  2 0x0000000000000b02 ( 'edge' - 'alpha mlx5_0' )
SW     1  3 0x0000000000000a00 1x SDR - CA     8  1 0x0000000000000c00 ( 'edge' - 'beta HCA-1' )
SW     1 41 0x0000000000000a00 4x ???                                    'edge'
CA     4  1 0x0000000000000b01 4x HDR - SW     1  1 0x0000000000000a00 ( 'alpha mlx5_0' - 'edge' )
CA     6  2 0x0000000000000b02 4x FDR10 - SW     1  2 0x0000000000000a00 ( 'alpha mlx5_0' - 'edge' )
CA     8  1 0x0000000000000c00 1x SDR - SW     1  3 0x0000000000000a00 ( 'beta HCA-1' - 'edge' )
`

// IbsimNet is a net file of ibsim.
const IbsimNet = `speed=3
Switch 8 "Top of rack"
[1] "Hca1"[2] w=1
[2] "Hca2"

Hca 2 "Hca1"
[2] "Top of rack"[1] w=1
Hca 1 "Hca2"
[1] "Top of rack"[2]
`

// DumpCables are the cables of NetDump and PortList, as [Cables] lists them.
var DumpCables = []string{"alpha/mlx5_0:1 edge:1 4xHDR", "alpha/mlx5_0:2 edge:2 4xFDR10", "beta/HCA-1:1 edge:3 1xSDR"}
