package cli

import (
	"fmt"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
)

// requestFlag adds a flag that sets one field of a route's request. The field's own range
// checks it, so the flag is refused in the same words as the console's form. What the field
// holds now is the default. A field that is a pointer stays nil unless the flag is given.
func requestFlag[Req, T any](cmd *cobra.Command, req *Req, field *T, name, usage string) {
	cmd.Flags().Var(fieldValue{api.FieldAt(req, field), field}, name, usage)
}

// A fieldValue is the pflag.Value of a requestFlag.
type fieldValue struct {
	api.Field
	at any
}

func (v fieldValue) Set(text string) error { return v.Parse(text, v.at) }
func (v fieldValue) Type() string          { return "N" }

// String is empty for zero, which the help then does not show as a default.
func (v fieldValue) String() string {
	if value := reflect.Indirect(reflect.ValueOf(v.at).Elem()); value.IsValid() && !value.IsZero() {
		return fmt.Sprint(value)
	}
	return ""
}
