package site

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/warnings"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func TestCaddyStillHasThePrivateFieldThatWeRead(t *testing.T) {
	field, ok := reflect.TypeFor[caddyhttp.Server]().FieldByName(trustedProxiesField)
	if !ok || field.Type != reflect.TypeFor[caddyhttp.IPRangeSource]() {
		t.Fatalf("caddyhttp.Server.%s is gone or changed: see CheckProxies", trustedProxiesField)
	}

	defer func(name string) { trustedProxiesField = name }(trustedProxiesField)
	trustedProxiesField = "renamed"
	found := warnings.New(zap.NewNop(), time.Now)
	site := New(caddy.Context{}, &caddyhttp.Server{ClientIPHeaders: []string{"X-Forwarded-For"}}, found)
	testkit.Must(t, site.CheckProxies(true, false))
	if got := strings.Join(found.Current(), "\n"); !strings.Contains(got, "does not show whether trusted_proxies is set") {
		t.Errorf("the warnings are %q", got)
	}
}
