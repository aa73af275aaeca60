package match

import (
	"fmt"

	"github.com/softib/softib/internal/engine/wire/mad"
)

var methodNames = map[mad.Method]string{
	mad.MethodGet: "Get", mad.MethodSet: "Set", mad.MethodGetResp: "GetResp", mad.MethodSend: "Send", mad.MethodTrap: "Trap",
	mad.MethodTrapRepress: "TrapRepress", mad.MethodReport: "Report", mad.MethodGetTable: "GetTable",
	mad.MethodGetTableResp: "GetTableResp", mad.MethodDelete: "Delete",
}

var classNames = map[mad.Class]string{
	mad.ClassSM: "sm", mad.ClassSMDirected: "sm", mad.ClassSA: "sa", mad.ClassCM: "cm",
	mad.ClassPerformance: "perf", mad.ClassBaseboard: "baseboard",
}

// DescribeMAD returns a MAD's class, method and attribute in the words of a filter, or else as numbers.
func DescribeMAD(m mad.MAD) (class, method, attribute string) {
	class, method, attribute = fmt.Sprintf("%#02x", uint8(m.Class())), fmt.Sprintf("%#02x", uint8(m.Method())), fmt.Sprintf("%#04x", uint16(m.Attr()))
	if name, ok := classNames[m.Class()]; ok {
		class = name
	}
	if name, ok := methodNames[m.Method()]; ok {
		method = name
	}
	for name, id := range attributeNames[class] {
		if id == m.Attr() {
			attribute = name
		}
	}
	return class, method, attribute
}
