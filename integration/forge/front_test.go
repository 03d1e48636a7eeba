//go:build linux

package forge_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

// visitor is the address that every client comes from. The proxies come from 127.0.0.1.
const visitor = "127.0.0.7"

// trustTheTunnel is a global option that lets each client name an address of its own, in X-Forwarded-For.
const trustTheTunnel = "servers {\ntrusted_proxies static " + visitor + "/32\ntrusted_proxies_strict\n}"

// front is a way to the forge, as its visitors see it.
type front struct {
	forge  *gitea // nil in front of another application
	caddy  daemon
	cert   certificate
	tunnel string // the URL of the proxy that clients are given
	client *http.Client

	restart func(meanwhile func()) // of Caddy; nil behind a proxy
}

// certificate holds the paths of the site's certificate, its key and its authority.
type certificate struct{ crt, key, root string }

// committed returns a file under examples/, with each old text replaced by the new one after it.
func committed(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	text := readFile(t, example(name))
	for i := 0; i < len(oldNew); i += 2 {
		wantText(t, text, oldNew[i])
	}
	return strings.NewReplacer(oldNew...).Replace(text)
}

func (g *gitea) caddyfile(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	return committed(t, name, append(oldNew, "127.0.0.1:3000", g.address)...)
}

func startCaddy(t *testing.T, port, caddyfile string) (daemon, home) {
	t.Helper()
	h := newHome(t, "CADDY_ADMIN=127.0.0.1:"+testkit.FreePort(t))
	caddy, err := buildCaddy()
	testkit.Must(t, err)
	return h.serve(t, port, caddy, "run", "--config", h.write(t, "Caddyfile", caddyfile)), h
}

// alone runs a site with a certificate from Caddy's own authority.
func alone(t *testing.T, g *gitea, caddyfile string, globals ...string) *front {
	t.Helper()
	port := testkit.FreePort(t)
	globals = append(globals, "local_certs", "skip_install_trust", "auto_https disable_redirects", "default_bind 127.0.0.1", "https_port "+port)
	caddy, h := startCaddy(t, port, "{\n"+strings.Join(globals, "\n")+"\n}\n"+caddyfile)
	testkit.Eventually(t, "Caddy has a certificate", func() bool {
		return strings.Contains(caddy.log(t), "certificate obtained successfully")
	})
	storage := h.path(".local/share/caddy")
	leaf := storage + "/certificates/local/" + host + "/" + host
	f := newFront(t, g, caddy, certificate{leaf + ".crt", leaf + ".key", storage + "/pki/authorities/local/root.crt"}, caddy.address)
	f.restart = func(meanwhile func()) {
		binary, _ := buildCaddy() // it has been built
		h.run(t, binary, "stop")
		meanwhile()
		h.serve(t, port, binary, "run", "--config", h.path("Caddyfile"))
	}
	return f
}

// A proxy starts a server in front of Caddy.
type proxy func(t *testing.T, cert certificate, caddy string) daemon

func behind(t *testing.T, g *gitea, cert certificate, start proxy, oldNew ...string) *front {
	t.Helper()
	port := testkit.FreePort(t)
	caddy, _ := startCaddy(t, port, g.caddyfile(t, "behind-proxy/Caddyfile", append(oldNew, ":8080", ":"+port)...))
	return newFront(t, g, caddy, cert, start(t, cert, caddy.address).address)
}

// nginxConfig stands for the operator's own nginx.conf.
const nginxConfig = `
daemon off;
master_process off;
pid pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	include site.conf;
}
`

func nginx(t *testing.T, cert certificate, caddy string) daemon {
	t.Helper()
	h, port := newHome(t), testkit.FreePort(t)
	h.write(t, "site.conf", committed(t, "behind-proxy/nginx.conf", "listen 443", "listen 127.0.0.1:"+port, "127.0.0.1:8080", caddy,
		"/etc/ssl/"+host+".crt", cert.crt, "/etc/ssl/"+host+".key", cert.key))
	return h.serve(t, port, testkit.Program(t, "nginx", "/usr/sbin/nginx"), "-e", "stderr", "-p", h.dir, "-c", h.write(t, "nginx.conf", nginxConfig))
}

func traefik(t *testing.T, cert certificate, caddy string) daemon {
	t.Helper()
	h, port := newHome(t), testkit.FreePort(t)
	h.write(t, "dynamic/site.yml", committed(t, "behind-proxy/traefik.yml", "127.0.0.1:8080", caddy))
	h.write(t, "dynamic/tls.yml", fmt.Sprintf("tls: {certificates: [{certFile: %q, keyFile: %q}]}", cert.crt, cert.key))
	return h.serve(t, port, "traefik", "--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
		"--entryPoints.websecure.address=127.0.0.1:"+port, "--providers.file.directory="+h.path("dynamic"))
}

// newFront waits until the application answers at an address.
func newFront(t *testing.T, g *gitea, caddy daemon, cert certificate, address string) *front {
	t.Helper()
	f := &front{forge: g, caddy: caddy, cert: cert, tunnel: startTunnel(t, address)}
	tunnel, err := url.Parse(f.tunnel)
	testkit.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(readFile(t, cert.root)))
	f.client = &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyURL(tunnel), TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	testkit.Eventually(t, "the application answers", func() bool {
		response, err := f.client.Get(site + "/")
		return err == nil && response.Body.Close() == nil && response.StatusCode < http.StatusBadRequest
	})
	return f
}

// startTunnel starts a proxy that leads from the site's real name and port to an address, and nowhere else.
// So clients need no DNS, and none can leave this machine.
func startTunnel(t *testing.T, address string) string {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(visitor)}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != host+":443" {
			http.Error(w, "the tunnel leads only to "+site, http.StatusBadGateway)
			return
		}
		far, err := dialer.Dial("tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		// The client reports whatever breaks from here on.
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer near.Close()
			_, _ = io.Copy(near, far)
		}()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// newHome returns a home whose programs use the tunnel, and trust the site's certificate.
func (f *front) newHome(t *testing.T, env ...string) home {
	t.Helper()
	for _, name := range []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"} {
		env = append(env, name+"="+f.cert.root)
	}
	return newHome(t, append(env, "https_proxy="+f.tunnel, "http_proxy="+f.tunnel)...)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (f *front) get(t *testing.T, target string, headers ...string) answer {
	t.Helper()
	return send(t, f.client, http.MethodGet, site+target, "", headers...)
}

// send takes headers as "Name: value".
func send(t *testing.T, client *http.Client, method, url, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testkit.Must(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	testkit.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (a answer) want(t *testing.T, status int, texts ...string) {
	t.Helper()
	if a.status != status {
		t.Errorf("the status is %d, want %d:\n%.500s", a.status, status, a.body)
	}
	wantText(t, a.body, texts...)
}
