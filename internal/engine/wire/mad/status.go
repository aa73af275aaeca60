package mad

import "fmt"

// A Status is the outcome that a response reports. Its high byte belongs to the class.
type Status uint16

// The statuses that all classes share.
const (
	StatusOK           Status = 0
	StatusBusy         Status = 1
	StatusRedirect     Status = 2
	StatusBadVersion   Status = 1 << 2
	StatusBadMethod    Status = 2 << 2
	StatusBadAttribute Status = 3 << 2 // the method does not go with the attribute
	StatusBadValue     Status = 7 << 2 // in the attribute or its modifier
)

// The subnet administrator's statuses.
const (
	StatusSANoResources Status = (iota + 1) << 8
	StatusSAInvalidRequest
	StatusSANoRecords
	StatusSATooManyRecords
	StatusSAInvalidGID
	StatusSAInsufficientComponents
	StatusSADenied
)

var statusText = map[Status]string{
	StatusOK:                       "success",
	StatusBusy:                     "busy",
	StatusRedirect:                 "redirection required",
	StatusBadVersion:               "unsupported class or version",
	StatusBadMethod:                "unsupported method",
	StatusBadAttribute:             "unsupported method and attribute",
	StatusBadValue:                 "invalid value in the attribute or its modifier",
	StatusSANoResources:            "no resources",
	StatusSAInvalidRequest:         "invalid request",
	StatusSANoRecords:              "no records",
	StatusSATooManyRecords:         "too many records",
	StatusSAInvalidGID:             "invalid GID",
	StatusSAInsufficientComponents: "insufficient components",
	StatusSADenied:                 "request denied",
}

func (s Status) String() string {
	if text, ok := statusText[s]; ok {
		return text
	}
	return fmt.Sprintf("status %#04x", uint16(s))
}

// Err returns nil for success, and otherwise a StatusError.
func (s Status) Err() error {
	if s == StatusOK {
		return nil
	}
	return StatusError(s)
}

// A StatusError is a status other than success.
type StatusError Status

func (e StatusError) Error() string { return Status(e).String() }
