package robotsenforce

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// secrets fills in the placeholders of an option that holds a secret. Caddy's own
// {file.*} would take a file that it cannot read for an empty one, and keep a blank last line.
type secrets struct {
	*caddy.Replacer
	fileErr error // of the first file that could not be used; it names the file, and quotes nothing of it
}

func newSecrets() *secrets {
	s := &secrets{Replacer: caddy.NewReplacer().WithoutFile()}
	s.Map(func(placeholder string) (any, bool) {
		placeholder = strings.TrimPrefix(placeholder, "http.request.uri.path.") // which a Caddyfile puts before {file.name}
		path, isFile := strings.CutPrefix(placeholder, "file.")
		if !isFile {
			return nil, false
		}
		text, err := readSecret(path)
		s.fileErr = cmp.Or(s.fileErr, err)
		return text, true
	})
	return s
}

func readSecret(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return "", fmt.Errorf("the file %s is empty", path)
	}
	return string(text), err
}
