package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// A Failure is the body of every response that is not a success.
type Failure struct {
	Error string `json:"error"`
	// Code is set for the refusals that a client may want to tell apart; see [WithCode].
	Code string `json:"code,omitempty"`
}

type codedError struct {
	error
	code string
}

func (e codedError) Unwrap() error { return e.error }

// WithCode marks an error with a word that reaches the client. The command line uses it to add
// advice about its own flags, which would mean nothing in the console.
func WithCode(err error, code string) error { return codedError{err, code} }

// CodeOf returns the code of an error, or "".
func CodeOf(err error) string {
	coded, _ := errors.AsType[codedError](err)
	return coded.code
}

// Refuse sends err as the response.
func Refuse(w http.ResponseWriter, status int, err error) {
	WriteJSON(w, status, Failure{err.Error(), CodeOf(err)})
}

// refusal returns the error that an unsuccessful response carries.
func refusal(req *http.Request, resp *http.Response) error {
	var f Failure
	if json.NewDecoder(io.LimitReader(resp.Body, maxRequest)).Decode(&f) == nil && f.Error != "" {
		return WithCode(errors.New(f.Error), f.Code)
	}
	return fmt.Errorf("the running fabric answered %s with %s; was it started by another version of softib?", req.URL.Path, resp.Status)
}
