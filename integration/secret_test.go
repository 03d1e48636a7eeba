package integration

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

const secret = "hunter2hunter2"

// asSaved returns a line as editors and shells save it.
func asSaved(line string) []string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n")
	return []string{line, line + "\n", line + "\r\n", " " + line + " \r\n\r\n", "\ufeff" + line + "\n", utf16}
}

func (s *server) wantNoSecret() {
	s.tb.Helper()
	shown := s.logText() + s.admin(http.MethodGet, "/robots_enforce/status").body + s.admin(http.MethodGet, "/config/").body
	if strings.Contains(shown, secret) {
		s.tb.Errorf("the secret is in:\n%s", shown)
	}
}

func TestAKeyInAFileIsTheSameHoweverItWasSaved(t *testing.T) {
	a := newApplication(t)
	a.loadSite("robots_enforce {\n challenge {\n key " + secret + "\n }\n}")
	pass := passIn(a.want(303, chrome, "/private/a", press))
	for _, text := range append(asSaved(secret), "another") {
		a.write("key", text)
		a.loadSite("robots_enforce {\n challenge\n key {file.DIR/key}\n}")
		a.awaitCopy()
		if r := a.get(chrome, "/private/a", opening, pass); (r.status == http.StatusOK) == (text == "another") {
			t.Errorf("%q: status %d", text, r.status)
		}
	}
	a.wantNoSecret()
}

func TestARedisURLInAFileWorksHoweverItWasSaved(t *testing.T) {
	redis := testkit.StartRedis(t, "--requirepass", secret)
	url := strings.Replace(redis.URL(), "//", "//:"+secret+"@", 1)
	s := newServer(t)
	for _, text := range asSaved(url) {
		s.write("url", text)
		s.loadSite("robots_enforce {\n ban\n store redis {file.DIR/url}\n}")
		testkit.Eventually(t, "Redis is connected", func() bool {
			return strings.Contains(s.admin(http.MethodGet, "/robots_enforce/status").body, `"up":true`)
		})
	}

	s.write("url", strings.Replace(url, secret, secret+"wrong", 1))
	s.loadSite("robots_enforce {\n ban\n store redis {file.DIR/url}\n}")
	testkit.Eventually(t, "the password is refused", func() bool { return strings.Contains(s.logText(), "WRONGPASS") })
	s.wantNoSecret()
}

func TestAnUnusableFileForASecretFailsTheLoadAndIsNamed(t *testing.T) {
	s := newServer(t)
	s.write("blank", " \r\n")
	s.write("folder/file", "")
	for _, option := range []string{"key {file.%}", "store redis {file.%}", "store redis redis://:{file.%}@127.0.0.1:" + testkit.FreePort(t)} {
		for _, name := range []string{"missing", "blank", "folder"} {
			path := s.expand("DIR/" + name)
			err := s.tryLoad("", proxySite("robots_enforce {\n ban\n"+strings.Replace(option, "%", path, 1)+"\n}"))
			if err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%s, %s: %v", option, name, err)
			}
		}
	}

	if err := s.tryLoad("", proxySite("robots_enforce {\n store redis {file.no-folder}\n}")); err == nil || !strings.Contains(err.Error(), "open no-folder") {
		t.Error(err)
	}

	for _, text := range []string{"REDIS_URL=redis://:" + secret + "@127.0.0.1", "redis://:" + secret + "/@127.0.0.1", secret} {
		s.write("url", text)
		err := s.tryLoad("", proxySite("robots_enforce {\n store redis {file.DIR/url}\n}"))
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
