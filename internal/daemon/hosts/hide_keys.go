package hosts

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
)

// number matches a number, and before it any option by which the stock tools take a secret key,
// such as smpquery's -y and --m_key, opensm's --smkey, and ibportstate's mkey.
var number = regexp.MustCompile(`(?i)((?:(?:^|[\s\x00])-y|(?:^|[\s\x00-])(?:m|b|sm|sa|cc|vs)[_-]?key)[\s\x00=]*)?(0x[0-9a-f]+|[0-9]+)`)

// hideKeys returns a command line without the secret keys in it, for a list that a read-only
// console shows. It knows a key by the option before it, or as one of the fabric's own.
func hideKeys(args []string, keys []plan.Hex) []string {
	// A small decimal number is more likely a count than a key, and hiding it would tell the key.
	const smallest = 1 << 16
	// An argument can hold any byte but zero, so that marks where each ends.
	line := number.ReplaceAllStringFunc(strings.Join(args, "\x00"), func(match string) string {
		groups := number.FindStringSubmatch(match)
		option, digits := groups[1], groups[2]
		value, _ := strconv.ParseUint(digits, 0, 64) // what is not a number is not a key
		isHex := strings.ContainsAny(digits, "xX")
		if option != "" || slices.Contains(keys, plan.Hex(value)) && (isHex || value >= smallest) {
			return option + "(hidden)"
		}
		return match
	})
	return strings.Split(line, "\x00")
}
