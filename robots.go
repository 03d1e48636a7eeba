package robotsenforce

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/process"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx/site"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source"
)

func (a *app) openSources() error {
	hosts, err := process.Acquire(a.config, process.Key{Kind: "hosts"}, func() (*source.Hosts, error) {
		return source.NewHosts(process.Now), nil
	})
	if err != nil {
		return err
	}
	a.sources = source.NewManager(hosts, a.storage(), a.log)
	return nil
}

// openSource needs the store.
func (h *Handler) openSource(caddy.Context) error {
	path, err := caddy.NewReplacer().ReplaceOrErr(h.File, true, true)
	if err != nil {
		return fmt.Errorf("file: %w", err)
	}
	peers, _ := h.store.(source.Peers) // only Redis has any
	h.source, err = h.app.sources.Open(source.Config{
		Server:        strings.Join(h.server.Listen, " "),
		Ports:         h.site.Ports(),
		Site:          h.site,
		File:          path,
		Refresh:       cmp.Or(time.Duration(h.Refresh), defaultRefresh),
		Policy:        h.policy,
		Monitor:       h.Action == actionMonitor,
		Paced:         h.CrawlDelay != nil,
		CountsStrikes: h.Ban != nil,
		Peers:         peers,
		Log:           h.log,
	})
	if err != nil {
		return fmt.Errorf("file: %w", err)
	}
	return nil
}

// serveRobotsFile answers with the copy that is enforced, so that no crawler holds a different one.
func (h *Handler) serveRobotsFile(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if !site.SkipOwnRequest(r) {
		h.activity.Serve(h.policy.IdentifyRequest(r.Header).Kind)
	}
	robots, err := h.source.Answer(w, r, h.site.OriginOf(r), next.ServeHTTP)
	if robots == nil {
		return err
	}
	if robots.Changed() { // a CDN must not hide a new trap or rule for longer than its grace
		w = site.CapLifetime(w, h.policy.GracePeriod())
	}
	serve := caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		robots.ServeHTTP(w, r)
		return nil
	})
	// The site's encode comes after this handler, so it would never see the answer.
	if encoder := h.site.EncoderFor(r); encoder != nil {
		return encoder.ServeHTTP(w, r, serve)
	}
	return serve(w, r)
}
