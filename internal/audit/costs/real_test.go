package costs

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit/accesslog"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/urlpath"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func realLog(t *testing.T, name string) (log []Request) {
	t.Helper()
	reader, err := accesslog.NewReader(bytes.NewReader(testkit.Data(t, name)), nil)
	testkit.Must(t, err)
	defer reader.Close()
	identifier := agent.NewIdentifier(nil)
	for {
		e, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return log
		}
		if err != nil || !e.IsRequest() {
			continue
		}
		r := Request{Time: e.Time, Address: e.Client, UserAgent: e.UserAgent, Target: urlpath.Target(e.URI), Status: e.Status}
		r.Asset = slices.Contains(strings.Fields(".css .js .png .jpg .gif .ico .woff .ttf .svg"), path.Ext(urlpath.Path(r.Target)))
		r.Posted = e.Method != http.MethodGet
		r.Call = r.Posted
		if client := identifier.Identify(e.UserAgent); client.Kind != agent.Browser {
			r.Bot = "a bot"
		}
		for _, field := range e.Header {
			if field.Name == "Referer" {
				r.Referer = field.Value
			}
		}
		log = append(log, r)
	}
}

func TestRealBlogsGetNoRule(t *testing.T) {
	testkit.Slow(t)
	for _, name := range []string{"logs/apache-2015.log.gz", "logs/apache-2025.log.gz"} {
		log := realLog(t, name)
		r := analyze(log, nil)
		if r.Flooded || len(log) < 4000 {
			t.Errorf("%s has %d requests, and gets\n%s", name, len(log), describe(r))
		}
	}
}

// The real log is the calm around a made-up flood, so its articles, slides and downloads must all stay allowed.
func TestAFloodHidesNothingOfARealBlog(t *testing.T) {
	testkit.Slow(t)
	blog := realLog(t, "logs/apache-2015.log.gz")
	for i, s := range sites {
		if s.endless == nil {
			continue
		}
		g := newGenerator(i, s)
		r := analyze(append(slices.Clone(blog), g.log(floods[0])...), g.noIndex())
		allowed := allowedBy(t, r.Proposed)
		for _, request := range blog {
			if request.Status == http.StatusOK && !strings.Contains(request.Target, "?") && !allowed(request.Target) {
				t.Fatalf("%s: %s is hidden\n%s", s.name, request.Target, describe(r))
			}
		}
	}
}
