package integration

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

type programRow struct {
	Note, Robots, Options, Method, Path, Answer, Want string
	UserAgent                                         string `json:"user_agent"`
	Schemes                                           []string
	Headers                                           map[string]string
}

func TestProgramsFromPublicReports(t *testing.T) {
	testkit.Slow(t)
	rows := slices.Concat(testkit.Rows[programRow](t, "requests/programs.jsonl"), testkit.Rows[programRow](t, "requests/tools.jsonl"))
	for _, scheme := range []string{"http", "https"} {
		for _, row := range rows {
			if slices.Contains(row.Schemes, scheme) {
				t.Run(scheme+", "+row.Note, func(t *testing.T) { row.check(t, scheme) })
			}
		}
	}
}

func (row programRow) check(t *testing.T, scheme string) {
	t.Helper()
	a := newApplication(t)
	a.setRobots(row.Robots)
	a.serve("/", row.Answer, "answer")
	site := fmt.Sprintf("%[1]s://localhost:PORT, %[1]s://site.test:PORT {\n robots_enforce {\n grace 0\n %s\n }\n reverse_proxy BACKEND\n}", scheme, row.Options)
	if scheme == "https" {
		a.loadTLS("", site)
	} else {
		a.load("", site)
	}
	a.awaitCopy(host("site.test"))

	asSent := func(r *http.Request) {
		r.Host, r.Method = "site.test", row.Method
		for name, value := range row.Headers {
			if scheme == "https" || !strings.HasPrefix(name, "Sec-") {
				r.Header.Set(name, value)
			}
		}
	}
	r := a.get(row.UserAgent, row.Path, asSent)
	if row.Want == "enter" && strings.Contains(r.body, "<form") {
		pressed := a.want(http.StatusSeeOther, row.UserAgent, row.Path, asSent, press)
		r = a.get(row.UserAgent, pressed.header.Get("Location"), asSent) // without the cookie
	}
	served := r.status == http.StatusOK && (r.body == "answer" || row.Method == http.MethodHead)
	stopped := r.status == http.StatusForbidden && r.body != "answer"
	if served == (row.Want == "stop") || served == stopped {
		t.Errorf("want %s, got %d: %.100q", row.Want, r.status, r.body)
	}
}

func TestARareBrowserGetsInWithPagesOnlyAlone(t *testing.T) {
	a, html := startChallenge(t, "robots_enforce {\n pages_only\n}"), header("Accept", "text/html,*/*")
	wantButton(t, a.get("chawan", "/private/a", html))
	pressed := a.want(http.StatusSeeOther, "chawan", "/private/a", html, press)
	wantContent(t, a.get("chawan", "/private/b", html, passIn(pressed)), "/private/b")
}

func TestAFileWithoutATypeIsJudgedByItsContent(t *testing.T) {
	a, data := newApplication(t), strings.Repeat("a line of data\n", 1000)
	a.write("robots.txt", privateRules)
	for name, text := range map[string]string{"page": secretPage, "data": data} {
		a.write("www/private/"+name, text)
		a.write("www/private/"+name+".gz", gzipped(t, text))
	}
	a.load("", "http://:PORT {\n robots_enforce {\n pages_only\n file DIR/robots.txt\n }\n root DIR/www\n file_server {\n precompressed gzip\n }\n}")

	for _, variant := range []edit{header("Range", "bytes=1-"), header("Range", "bytes=-20"), header("Range", "bytes=1-9,20-"), header("Accept-Encoding", "gzip")} {
		a.want(http.StatusForbidden, python, "/private/page", variant)
		if r := a.get(python, "/private/data", variant); r.status/100 != 2 {
			t.Errorf("the file gets %d, %v", r.status, r.header)
		}
	}
	if r := a.want(http.StatusPartialContent, python, "/private/data", header("Range", "bytes=1-")); r.body != data[1:] {
		t.Errorf("the range is %.100q", r.body)
	}
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed strings.Builder
	z := gzip.NewWriter(&packed)
	_, err := io.WriteString(z, text)
	testkit.Must(t, errors.Join(err, z.Close()))
	return packed.String()
}
