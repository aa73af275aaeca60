package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/softib/softib/internal/config/yamlfile"
)

// A checkedValue checks a flag's text before pflag parses it. By itself, pflag would
// read 010 as eight, take a count below zero, and word its errors for Go programmers.
type checkedValue struct {
	pflag.Value
	placeholder string
	check       func(text string) (clean string, err error)
}

func (v checkedValue) Type() string { return v.placeholder }

func (v checkedValue) Set(text string) error {
	clean, err := v.check(text)
	if err != nil {
		return err
	}
	return v.Value.Set(clean)
}

// wholeBits has the bits that each of pflag's integer types has for a number that is not negative.
var wholeBits = map[string]int{
	"int": strconv.IntSize - 1, "int64": 63, "uint": strconv.IntSize, "uint8": 8, "uint16": 16, "uint32": 32, "uint64": 64,
}

// checkValue gives a flag the check that its type calls for.
func checkValue(f *pflag.Flag) {
	placeholder, _ := pflag.UnquoteUsage(f)
	switch kind := f.Value.Type(); {
	case wholeBits[kind] > 0:
		f.Value = checkedValue{f.Value, "N", func(text string) (string, error) { return checkWhole(text, wholeBits[kind]) }}
	case kind == "float64":
		f.Value = checkedValue{f.Value, "NUMBER", checkReal}
	case kind == "duration":
		f.Value = checkedValue{f.Value, "TIME", checkTime}
	case (kind == "string" || kind == "stringArray") && slices.Contains([]string{"FILE", "DIR", "DUMP", "CSV", "PATH"}, placeholder):
		f.Value = checkedValue{f.Value, kind, checkPath}
	}
	if _, wrapped := f.Value.(checkedValue); wrapped && (f.DefValue == "[]" || f.DefValue == "0s") {
		f.DefValue = "" // pflag no longer knows the type, and would show these as defaults
	}
}

// parseNumber reads decimal, or hexadecimal after 0x. A leading zero does not mean octal.
func parseNumber(text string, bits int) (uint64, error) {
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		return strconv.ParseUint(digits, 16, bits)
	}
	return strconv.ParseUint(text, 10, bits)
}

func checkWhole(text string, bits int) (string, error) {
	n, err := parseNumber(strings.TrimSpace(text), bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return "", errors.New("it is too large")
	case err != nil:
		return "", errors.New("want a whole number that is not negative, such as 16 or 0x10")
	}
	return strconv.FormatUint(n, 10), nil
}

func checkReal(text string) (string, error) {
	text = strings.TrimSpace(text)
	if x, err := strconv.ParseFloat(text, 64); err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return "", errors.New("want a number, such as 0.01 or 1e-7")
	}
	return text, nil
}

func checkTime(text string) (string, error) {
	text = strings.ReplaceAll(text, " ", "")
	if d, err := time.ParseDuration(text); err != nil || d < 0 {
		return "", errors.New("want a time with its unit, such as 500us, 5ms or 30s")
	}
	return text, nil
}

// checkPath keeps an unset shell variable from passing for a flag that was left out.
func checkPath(text string) (string, error) {
	if text == "" {
		return "", errors.New("the file's name is empty")
	}
	return text, nil
}

// A choice is a flag that takes one of a few words, in either case.
type choice[T ~string] struct {
	value   *T
	choices []T
}

// addChoice adds such a flag, whose default is in value. The help and the shell offer the choices.
func addChoice[T ~string](cmd *cobra.Command, value *T, name, usage string, choices ...T) {
	c := choice[T]{value, choices}
	cmd.Flags().Var(c, name, fmt.Sprintf(usage, enumerate(c.words(), "or")))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (c choice[T]) words() (words []string) {
	for _, word := range c.choices {
		words = append(words, string(word))
	}
	return words
}

func (c choice[T]) Type() string   { return "WORD" }
func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Set(text string) error {
	for _, word := range c.choices {
		if strings.EqualFold(string(word), text) {
			*c.value = word
			return nil
		}
	}
	return errors.New(yamlfile.Suggest(text, c.words()))
}
