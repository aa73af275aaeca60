//go:build linux

package bench

// The steps of a survey are lines of arguments to softib, which run in order. placeNames explains the $ words.
// A line that begins with / is a route of the console, and the body of its request.
// In "A while B", A is a capture, which is interrupted when B has ended.
const (
	surveyOffline = `
topo show $FILE --nodes
topo convert $FILE --to yaml -o all.yaml
topo convert all.yaml --to ibnetdiscover -o all.topo
topo convert all.topo --to dot
topo convert all.topo --to slurm
topo diff all.yaml all.topo
doctor -f all.topo --html doctor.html
doctor -f all.topo --plan all.yaml
design --nodes $COUNT -o design.yaml --picture design.svg --bill bill.csv --cable-list cables.csv
design rail --nodes $COUNT --rails 2 --ports 64 -o rail.yaml
doctor -f design.yaml --plan cables.csv
sm check -f $FILE
sm check -f $FILE --failures
sim -f $FILE --pattern pingpong
sim -f $FILE --pattern permutation --size 5000 --html sim.html
sim -f $FILE --pattern incast --size 5000
sim -f $FILE --pattern broadcast --size 5000
run -f $FILE -- true`

	surveyReading = `
status
hosts
link list
link list $LEAF
node parts
counter show $LEAF
qps $HOST
connections $HOST
trace $HOST $FAR
why
top
doctor
save -o saved.yaml
sm status
sm check
sm partition list
sm qos show
exec $HOST -- true
exec $HOST -- ibv_devinfo
exec $MANY -- true
exec $HOST -- softib snapshot -o first.snapshot
doctor -f first.snapshot
exec $HOST -- softib snapshot -o second.snapshot
rates first.snapshot second.snapshot
/metrics
/v1/status
/v1/hosts
/v1/map
/v1/map/activity
/v1/monitor/ports
/v1/monitor/boards
/v1/monitor/events
/v1/doctor
/v1/partitions
/v1/save
/v1/links {}
/v1/why {"summary":true}
/v1/port {"node":"$LEAF","port":1}
/v1/monitor/history {"node":"$LEAF","port":1}`

	surveyChanges = `
counter set $UPLINK SymbolErrorCounter=5
counter reset
fault drop $UPLINK --rate 0.001
fault clear
link down $FAR
link up $FAR
link down $UPLINK
link up $UPLINK
link degrade $UPLINK --width 1x
link repair $UPLINK
node down $FAR
node up $FAR
node down $SPINE
node up $SPINE
node replace $FAR
node fail $LEAF fan1
node mend $LEAF fan1
sm sweep
sm drain $SPINE
sm undrain $SPINE
sm reload
sm qos set qos.yaml
sm partition create blue $HOST
sm partition add blue $FAR
sm partition delete blue
tenant create red $FAR --exclusive
tenant delete red
guest add vm $FAR
guest move vm $HOST
guest remove vm
host remove $FAR
host add extra $FARLEAF
sm start extra --priority 15
sm stop extra
sm routing updn
why`

	// surveyPosts are the console's actions, and the views that take a request.
	surveyPosts = `
/v1/trace {"from":"$HOST","to":"$FAR"}
/v1/connections {"host":"$HOST"}
/v1/qps {"node":"$HOST"}
/v1/regions {"host":"$HOST"}
/v1/counters {"at":["$LEAF"]}
/v1/counters/set {"at":["$UPLINK"],"values":{"SymbolErrorCounter":5}}
/v1/counters/reset {}
/v1/faults/add {"action":"drop","at":["$UPLINK"],"rate":0.001}
/v1/faults/clear {}
/v1/faults/qp {"node":"$SECOND"}
/v1/faults/fatal {"node":"$THIRD"}
/v1/mirrors/add {"from":"$HOSTPORT","to":"$ANALYSER"}
/v1/mirrors/remove {"from":"$HOSTPORT","to":"$ANALYSER"}
/v1/links/down {"at":["$UPLINK"]}
/v1/links/up {"at":["$UPLINK"]}
/v1/links/down {"at":["$UPLINK"]}
/v1/links/connect {"a":"$UPLINK","b":"$DOWNLINK"}
/v1/links/degrade {"at":["$UPLINK"],"width":1}
/v1/links/repair {"at":["$UPLINK"]}
/v1/nodes/power {"nodes":["$FAR"]}
/v1/nodes/power {"nodes":["$FAR"],"on":true}
/v1/nodes/part {"node":"$LEAF","part":"fan1","failed":true}
/v1/nodes/replace {"node":"$FAR"}
/v1/managers/sweep {}
/v1/managers/drain {"switches":["$SPINE"]}
/v1/managers/drain {"switches":["$SPINE"],"undo":true}
/v1/sm/check {}
/v1/qos/set {"yaml":"qos: {sl-to-vl: [0, 1]}"}
/v1/partitions/create {"name":"blue","full":["$HOST"]}
/v1/partitions/members {"partition":"blue","place":"full","ports":["$FAR"]}
/v1/partitions/delete "blue"
/v1/tenants/create {"name":"red","hosts":["$FAR"],"exclusive":true}
/v1/tenants/delete {"name":"red"}
/v1/guests/add {"name":"vm","at":"$FAR"}
/v1/guests/move {"name":"vm","at":"$HOST"}
/v1/guests/remove {"name":"vm"}
/v1/faults/script {"yaml":"{version: 1, faults: [{at: 0s, down: $FAR}, {at: 1ms, up: $FAR}]}"}
/v1/script/start {"yaml":"{version: 1, faults: [{at: 1h, down: $FAR}]}"}
/v1/script/stop {}
/v1/hosts/remove {"host":"$FAR"}
/v1/hosts/add {"name":"extra","at":"$FARLEAF"}
/v1/managers/start {"at":"extra","priority":1}
/v1/managers/stop "extra"
/v1/managers/routing {"engine":"updn"}
/v1/why/clear {}`

	// surveyPackets run under --strict.
	surveyPackets = `
findings
findings --sarif
capture --at $HOST -w host.pcapng while trace $HOST $FAR
capture --at $LEAF --filter to=$FAR -w leaf.pcapng while trace $HOST $FAR
mirror add $HOSTPORT $ANALYSER --filter from=$FAR
mirror list
mirror remove $HOSTPORT
fault script script.yaml
/v1/packets/start {"at":["$LEAF"],"limit":20000}
trace $HOST $FAR
exec $SECOND -- saquery -c
/v1/packets/stop {}
/v1/packets/captures
/v1/packets {}
/v1/packets/one {"number":1}
/v1/packets/pcapng {}`

	surveyScript = `
version: 1
faults:
  - {at: 0s, down: $UPLINK}
  - {at: 1ms, degrade: $FAR, rate: 1xSDR}
  - {at: 2ms, up: $UPLINK}
`

	// surveyServices run under --isolate, on a fabric whose file also has surveyServiceKeys.
	surveyServices = `
exec $HOST -- true
exec $HOST -- true
exec $HOST -- ping -c1 $FAR
vnic add $HOST eth0 --address 192.168.0.1/24
vnic add $FAR eth0 --guest web --address 192.168.0.2/24
exec $HOST -- ping -c1 192.168.0.2
vnic list
vnic move web $SECOND
vnic remove $HOST eth0
/v1/vnics/add {"host":"$HOST","guest":"db","name":"eth0","vlan":7}
/v1/vnics
/v1/vnics/move {"guest":"db","host":"$SECOND"}
/v1/vnics/remove {"guest":"db","name":"eth0"}
gateway list
/v1/gateways
/v1/gateways/uplink {"gateway":"gw1","cable":2}
/v1/gateways/uplink {"gateway":"gw1","up":true}
exec $HOST -- ping -c1 lan
gateway unplug gw1:2
gateway plug gw1
disk create disk.img 1GiB
disk discover $HOST
disk attach $HOST srp://$FAR/0 --name srp
disk attach $HOST iser://$FAR/0 --name iser
disk attach $HOST srp://array1/0 --name fc
disk list
disk reset srp
/v1/disks
/v1/disks/discover {"host":"$HOST"}
/v1/disks/reset {"name":"iser"}
/v1/san
/v1/san/link {"name":"array1:1"}
/v1/san/link {"name":"array1:1","up":true}
san status
san link down array1:1
san capture -w san.pcap while san link up array1:1
disk detach srp
disk detach iser
disk detach fc
nfs export $FAR --server 2049 --mount 20048
nfs import $HOST $FAR --listen 3049
nfs list
nfs stop $HOST-import0
nfs stop $FAR-export0`

	surveyServiceKeys = `
gateways: [{name: gw1, in: $LEAF, links: 2}]
storage:
  targets: [{name: $FAR, luns: [{size: 64MiB}]}]
  fibre-channel:
    gateways: [{name: $THIRD}]
    arrays: [{name: array1, luns: [{size: 64MiB}]}]
`
)
