package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"sync"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/intern"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source/fetch"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt"
)

// parseOptions is all that decides what is made of an answer.
type parseOptions struct {
	policy         *policy.Policy
	monitor, paced bool
}

func (c *Config) parseOptions() parseOptions { return parseOptions{c.Policy, c.Monitor, c.Paced} }

// preparedFile is an answer made ready to be put in force. It never changes.
type preparedFile struct {
	fetch.Answer
	own       *policy.Version // the site's own text
	enforced  *policy.Version
	served    *policy.Version // what visitors get: enforced, except under monitor
	hasRules  bool            // the site's own text disallows something
	hasPreset bool            // a preset's lines are in force
	missing   bool            // the site gave an error or a web page in place of a file
	// servedHeader is nil if /robots.txt is left to the site.
	servedHeader http.Header

	warnings []warning
	warned   sync.Once
	bytes    int // of the memory for headers and warnings, which the site chooses
}

// isReal reports whether the file rests on a text of the site's, and not only on what the operator added. f may be nil.
func (f *preparedFile) isReal() bool { return f != nil && !f.Failed }

// isMadeFrom reports whether the site's own text has that digest. f may be nil.
func (f *preparedFile) isMadeFrom(digest uint64) bool { return f.isReal() && f.own.Digest == digest }

type warning struct {
	line int // 0 if it is about no line
	text string
}

func (w warning) String() string {
	if w.line == 0 {
		return w.text
	}
	return fmt.Sprintf("line %d: %s", w.line, w.text)
}

// preparedFiles lets all origins and sites that give the same answer share one.
var preparedFiles intern.Table[preparedKey, preparedFile]

type preparedKey struct {
	parseOptions
	answer [sha256.Size]byte
}

func (s *Source) prepare(a fetch.Answer) *preparedFile {
	encoded, _ := json.Marshal(a) // an Answer always encodes
	key := preparedKey{s.parseOptions(), sha256.Sum256(encoded)}
	return preparedFiles.Get(key, func() *preparedFile { return newPreparedFile(a, key.parseOptions) })
}

var disallowLine = regexp.MustCompile(`(?i)disallow[ \t]*:[ \t]*[^\s#]`)

func newPreparedFile(a fetch.Answer, options parseOptions) *preparedFile {
	a.Text = bytes.Clone(a.Text) // without the room to spare that reading left
	f := &preparedFile{Answer: a, hasRules: a.FromFile || disallowLine.Match(a.Text)}
	// A site needs no file of its own if it has a preset.
	f.hasPreset = a.Reached && !a.Unservable && len(options.policy.Presets()) > 0
	if a.Warning != "" && (!a.Absent || !f.hasPreset) {
		f.warnings = append(f.warnings, warning{text: a.Warning})
	}
	if !a.Reached {
		f.warnings = append(f.warnings, warning{text: "/robots.txt does not reach this handler, so the site's own text is " +
			"enforced, without repairs, file, preset, disallow or trap; put robots_enforce outside matchers and handle blocks, and narrow it with exempt"})
	}

	canServe := a.Reached && !a.Unservable
	if canServe {
		f.enforced = options.policy.Version(a.Text)
	} else {
		f.enforced = options.policy.Verbatim(a.Text)
	}
	f.addFindings(options.paced)
	f.enforced.Findings = nil // the warnings are enough, and a hostile file has thousands

	if bytes.Equal(f.enforced.Text, a.Text) {
		f.own, f.enforced.Text = f.enforced, a.Text // one text is enough
	} else {
		f.own = policy.AsGiven(a.Text)
	}
	f.bytes = 2 * len(fmt.Sprint(a.Header, a.Location, f.warnings)) // a built string has room to spare
	f.missing = !f.hasPreset && (a.Absent || (a.Unservable && len(a.Text) == 0) || f.enforced.FromHTML)
	f.served = f.enforced
	switch {
	case options.monitor:
		f.served = f.own
	case canServe && !a.Failed:
		f.servedHeader = headerFor(a, f.enforced)
	}
	return f
}

// headerFor returns the header to serve a version with, or nil to leave /robots.txt to the site.
func headerFor(a fetch.Answer, v *policy.Version) http.Header {
	changed := !bytes.Equal(v.Text, a.Text)
	isOurs := changed || a.FromFile
	isNoFile := a.Absent || v.HTML
	if isNoFile && !isOurs {
		return nil
	}
	h := http.Header{}
	if !a.Absent {
		maps.Copy(h, a.Header)
	}
	if isOurs {
		h.Del("Last-Modified")
		h.Set("Etag", `"`+v.Hash+`"`)
	}
	if changed || h.Get("Content-Type") == "" {
		h.Set("Content-Type", "text/plain; charset=utf-8")
	}
	return h
}

const maxWarnings = 20

func (f *preparedFile) addFindings(paced bool) {
	if text := f.enforced.DelayWarning(); paced && text != "" {
		f.warnings = append(f.warnings, warning{text: text})
	}
	for _, found := range f.enforced.Findings {
		switch {
		case found.Level == robotstxt.Note:
		case len(f.warnings) == maxWarnings:
			f.warnings = append(f.warnings, warning{text: "there is more: run `caddy robots lint` on the file"})
			return
		case found.Level == robotstxt.Mended:
			f.warnings = append(f.warnings, warning{found.Line, "repaired: " + found.Message})
		default:
			f.warnings = append(f.warnings, warning{found.Line, found.Message})
		}
	}
}
