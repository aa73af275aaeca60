package launch

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/hostlist"
)

// A Rank is one copy of a program that runs on many hosts.
type Rank struct {
	Host string
	// Env holds the NAME=VALUE settings that tell it of its place.
	Env []string
}

// IsList reports whether a word is a list of hosts, and not the name of one.
func IsList(word string) bool { return strings.ContainsAny(word, "[,") }

// Ranks returns a rank for each host of a list such as "node[1-4],gpu1". A host may come more than once.
func Ranks(list string, fabric []Host) ([]Rank, error) {
	hosts, err := hostlist.ExpandList(list)
	if err != nil {
		return nil, err
	}
	known, nodeRank, perHost := newDirectory(fabric), map[string]int{}, map[string]int{}
	for i, name := range hosts {
		h, found := known.find(name)
		if !found {
			return nil, noHost(name)
		}
		host := h.Name
		if perHost[host] == 0 {
			nodeRank[host] = len(nodeRank)
		}
		hosts[i] = host
		perHost[host]++
	}
	const torchsPort = "29500"
	port, placed := cmp.Or(os.Getenv("MASTER_PORT"), torchsPort), map[string]int{}
	first := resolvable(hosts[:1], fabric)[0]
	ranks := make([]Rank, len(hosts))
	for i, host := range hosts {
		var env []string
		set := func(value string, names ...string) {
			for _, name := range names {
				env = append(env, fmt.Sprintf("%s=%s", name, value))
			}
		}
		// After our own names come those that torch.distributed reads, and then torchrun's.
		set(strconv.Itoa(i), "SOFTIB_RANK", "RANK", "PET_NODE_RANK")
		set(strconv.Itoa(len(hosts)), "SOFTIB_SIZE", "WORLD_SIZE", "PET_NNODES")
		set(first, "SOFTIB_FIRST_HOST", "MASTER_ADDR", "PET_MASTER_ADDR")
		set(port, "MASTER_PORT", "PET_MASTER_PORT")
		set(strconv.Itoa(placed[host]), "LOCAL_RANK")
		set(strconv.Itoa(perHost[host]), "LOCAL_WORLD_SIZE")
		set(strconv.Itoa(nodeRank[host]), "NODE_RANK", "GROUP_RANK")
		placed[host]++
		ranks[i] = Rank{host, env}
	}
	return ranks, nil
}
