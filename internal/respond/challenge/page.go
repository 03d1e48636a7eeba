package challenge

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/maypok86/otter/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/idna"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/printable"
)

const (
	// maxRendered is how many finished pages are kept, since a template is slow beside the rest of a request.
	maxRendered = 128
	// maxAcceptLanguage is how much of that header is read. The languages that a visitor prefers come first.
	maxAcceptLanguage = 128
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed press.js
	pressSource string
	// pressJS is on one line, since a flood gets this page again and again. So press.js can have no comments.
	pressJS = strings.Join(strings.Fields(pressSource), " ")
)

// Page is the page with the button. It is safe for concurrent use.
type Page struct {
	template *template.Template
	policy   string
	rendered *otter.Cache[variant, rendering]
}

type variant struct {
	reason               Reason
	host, acceptLanguage string
}

// rendering is a finished page, cut wherever a form takes the visitor's arrival.
type rendering [][]byte

// pressField finds the field that makes a form a press. An operator's template may have such a form of its own.
var pressField = regexp.MustCompile(`<[^<>]*\sname=["']?` + fieldName + `\b[^<>]*>`)

// view is what a template is given. Its fields are a public format.
type view struct {
	Reason              Reason
	Host, Lang, Dir     string
	Why, Button, Cookie string
	Form                template.HTML
}

// DefaultPage returns the built-in page.
var DefaultPage = sync.OnceValue(func() *Page {
	style := template.FuncMap{"style": func() template.CSS { return template.CSS(pageCSS) }}
	// There is no form-action: browsers hold the redirects after a press to it, and one may lead to a sign-in elsewhere.
	policy := "default-src 'none'; connect-src 'self'; style-src " + hashSource(pageCSS) + "; script-src " + hashSource(pressJS)
	return newPage(template.Must(template.New("").Funcs(style).Parse(pageHTML)), policy)
})

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// LoadPage reads an operator's own template, and tries it for every reason in every language.
func LoadPage(path string) (*Page, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	if err != nil {
		return nil, err
	}
	if bytes.ContainsRune(text, utf8.RuneError) {
		return nil, fmt.Errorf("%s has bytes that are not text: save it as UTF-8", path)
	}
	t, err := template.New(path).Parse(string(text))
	if err != nil {
		return nil, err
	}
	p := newPage(t, "")
	for _, reason := range reasons {
		for _, w := range translations {
			if _, err := p.render(reason, "example.com", w); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func newPage(t *template.Template, policy string) *Page {
	return &Page{template: t, policy: policy, rendered: otter.Must(&otter.Options[variant, rendering]{MaximumSize: maxRendered})}
}

// Serve answers with the page, in the visitor's language. The response has the headers of a refusal already.
// If an operator's template fails for this host, it sends the built-in page and returns the error.
func (p *Page) Serve(w http.ResponseWriter, r *http.Request, reason Reason, host string) error {
	page, err := p.cached(variant{reason, host, firstLanguages(first(r.Header, "Accept-Language"))})
	if err != nil {
		_ = DefaultPage().Serve(w, r, reason, host) // it has nothing that could fail
		return err
	}
	body := bytes.Join(page, []byte(arrivalFields(r.Header)))
	p.setHeaders(w.Header(), reason, len(body))
	w.WriteHeader(reason.Status())
	_, _ = w.Write(body) // a client that has left needs no answer
	return nil
}

func (p *Page) setHeaders(header http.Header, reason Reason, length int) {
	header["Content-Type"] = []string{"text/html; charset=utf-8"}
	header["Content-Length"] = []string{strconv.Itoa(length)}
	keepReferrer(header)
	// The application has not seen the visitor's arrival yet, so its cookie must stay for the next try.
	delete(header, "Set-Cookie")
	// The site's own policy may forbid forms.
	delete(header, "Content-Security-Policy-Report-Only")
	delete(header, "Content-Security-Policy")
	if p.policy != "" {
		header["Content-Security-Policy"] = []string{p.policy}
	}
	if reason.Status() == http.StatusServiceUnavailable {
		delete(header, "X-Robots-Tag") // the real page must stay in the index
	}
}

func (p *Page) cached(v variant) (rendering, error) {
	if page, ok := p.rendered.GetIfPresent(v); ok {
		return page, nil
	}
	page, err := p.render(v.reason, v.host, wordsFor(v.acceptLanguage))
	if err == nil {
		// The clones let go of the request's headers.
		p.rendered.Set(variant{v.reason, strings.Clone(v.host), strings.Clone(v.acceptLanguage)}, page)
	}
	return page, err
}

func firstLanguages(acceptLanguage string) string {
	if len(acceptLanguage) <= maxAcceptLanguage {
		return acceptLanguage
	}
	start := acceptLanguage[:maxAcceptLanguage]
	return start[:max(strings.LastIndexByte(start, ','), 0)]
}

var errNoForm = errors.New("the page has no button, so nobody could get past it: put {{.Form}} in its body")

func (p *Page) render(reason Reason, host string, w words) (rendering, error) {
	v := view{Reason: reason, Host: readableHost(host), Lang: w.Lang, Dir: w.Dir, Why: w.Why[reason], Button: w.Button}
	if reason.hasButton() {
		v.Form, v.Cookie = formIn(w), w.Cookie
	}
	page, err := p.execute(v)
	// A template's own words are taken to be for the challenge. Any other reason must be on the page.
	if err == nil && reason != Challenge && !shows(page, v.Why) {
		why := "<p>" + template.HTMLEscapeString(v.Why) + "</p>"
		v.Form = template.HTML(why) + v.Form
		page, err = p.execute(v)
		if !shows(page, v.Why) { // the template leaves Form out where there is no button
			page = append(page, why...)
		}
	}
	if err != nil {
		return nil, err
	}
	parts := cutAfterPressFields(page)
	if reason.hasButton() && len(parts) == 1 {
		return nil, errNoForm
	}
	return parts, nil
}

func cutAfterPressFields(page []byte) (parts rendering) {
	start := 0
	for _, field := range pressField.FindAllIndex(page, -1) {
		parts = append(parts, page[start:field[1]])
		start = field[1]
	}
	return append(parts, page[start:])
}

func (p *Page) execute(v view) ([]byte, error) {
	var page bytes.Buffer
	err := p.template.Execute(&page, v)
	return page.Bytes(), err
}

// shows reports whether a text is among what a browser displays of a page. It does not read styles.
func shows(page []byte, text string) bool {
	root, err := html.Parse(bytes.NewReader(page))
	return err == nil && isIn(root, text)
}

func isIn(n *html.Node, text string) bool {
	if n.Type == html.TextNode {
		return strings.Contains(n.Data, text)
	}
	isHidden := slices.Contains([]string{"title", "script", "noscript", "style", "template"}, n.Data) ||
		slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" })
	return !isHidden && slices.ContainsFunc(slices.Collect(n.ChildNodes()), func(child *html.Node) bool { return isIn(child, text) })
}

// formIn returns the form. Without an action it posts to the page's own URL, which keeps the fragment.
func formIn(w words) template.HTML {
	return template.HTML(`<form method="post">` + hiddenField(fieldName, fieldValue) +
		`<button type="submit" autofocus aria-describedby="why">` + template.HTMLEscapeString(w.Button) + `</button>` +
		`<script data-pressed="` + template.HTMLEscapeString(w.Pressed) + `">` + pressJS + `</script></form>`)
}

// readableHost returns a host as the visitor typed it: "bücher.example" and not "xn--bcher-kva.example".
func readableHost(host string) string {
	if readable, err := idna.Display.ToUnicode(host); err == nil {
		host = readable
	}
	return printable.String(host)
}
