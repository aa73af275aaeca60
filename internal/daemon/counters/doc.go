// Package counters reads and sets the counters of ports directly, and not by MAD as package
// monitoring does. It keeps no state, and imports service and what lies below it.
package counters
