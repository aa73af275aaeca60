// Package yamlfile reads YAML into tagged structs strictly: an unknown or repeated key
// is an error, each error names its line, and size, nesting and aliases are bounded.
//
// A scalar goes to a type's UnmarshalText if it has one, so a struct can have a short
// form. One value stands for a list of one. Of softib the package imports only textfile.
package yamlfile
