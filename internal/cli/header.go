package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// headerFlag collects the values of --header.
type headerFlag http.Header

func (headerFlag) String() string { return "" }
func (headerFlag) Type() string   { return "header" }

func (f headerFlag) Set(text string) error {
	name, value, hasColon := strings.Cut(text, ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	switch {
	case !hasColon || name == "":
		return errors.New("write it as 'Name: value', in quotes")
	case !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("%q is not a header's name: write, for example, 'Accept: text/html'", name)
	case !httpguts.ValidHeaderFieldValue(value):
		return errors.New("the value has a line break or a control character: give each header its own --header")
	}
	http.Header(f).Add(name, value)
	return nil
}
