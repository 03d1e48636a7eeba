package challenge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/testkit"
)

func render(t *testing.T, p *Page, reason Reason, host, acceptLanguage string) string {
	t.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Accept-Language", acceptLanguage)
	r.Header.Set("Referer", "https://"+host+"/")
	testkit.Must(t, p.Serve(w, r, reason, host))
	if length := w.Header().Get("Content-Length"); length != strconv.Itoa(w.Body.Len()) {
		t.Errorf("Content-Length is %s for %d bytes", length, w.Body.Len())
	}
	return w.Body.String()
}

func TestABusyPageIsA503ThatStaysInTheIndex(t *testing.T) {
	for reason, want := range map[Reason]string{
		Challenge: "403 noindex", Trap: "403 noindex", Ban: "403 noindex", BanStays: "403 noindex",
		Busy: "503 ", BusyRetry: "503 ", BusyForm: "503 ",
	} {
		w := httptest.NewRecorder()
		w.Header().Set("X-Robots-Tag", "noindex")
		testkit.Must(t, DefaultPage().Serve(w, showing(firefox), reason, "a.test"))
		if got := fmt.Sprint(w.Code, " ", w.Header().Get("X-Robots-Tag")); got != want {
			t.Errorf("%s: %s", reason, got)
		}
	}
}

func TestThePageIsSmallAndHasNothingButAButton(t *testing.T) {
	for _, w := range translations {
		for _, reason := range reasons {
			page := render(t, DefaultPage(), reason, strings.Repeat("a", 253), w.Lang)
			if len(page) >= 4096 || strings.Contains(page, "<button") != reason.hasButton() || !strings.Contains(page, `<html lang="`+w.Lang+`"`) {
				t.Errorf("%s, %s: %d bytes:\n%s", w.Lang, reason, len(page), page)
			}
			for _, active := range []string{"<a ", "<link", "<img", "http-equiv", "url(", "action="} {
				if strings.Contains(page, active) {
					t.Errorf("%s, %s: it has %s", w.Lang, reason, active)
				}
			}
		}
	}
}

func TestEveryLanguageHasItsOwnWordsForEveryReason(t *testing.T) {
	seen := map[string]bool{"": true}
	for _, w := range translations {
		texts := []string{w.Cookie, w.Pressed}
		for _, reason := range reasons {
			texts = append(texts, w.Why[reason])
		}
		for _, text := range texts {
			if seen[text] || w.Button == "" {
				t.Errorf("%s: words are missing, or %q stands twice", w.Lang, text)
			}
			seen[text] = true
		}
	}
}

func TestAnOperatorsPageSaysWhyOnce(t *testing.T) {
	for text, saysWhy := range map[string][]Reason{
		`<title>{{.Button}}</title><p id="why">{{.Why}}</p>{{.Form}}<p>{{.Cookie}}</p>`: reasons,
		"<p>Our own words.{{.Form}}":                                  reasons[1:],
		`<body class="{{.Reason}}">{{.Form}}`:                         reasons[1:],
		`{{if eq .Reason "challenge"}}<p>{{.Why}}{{end}}{{.Form}}`:    reasons,
		`{{/* .Why */}}{{if ne .Reason "busy_form"}}{{.Form}}{{end}}`: reasons[1:],
	} {
		p, err := loadPage(t, text)
		testkit.Must(t, err)
		english := translations[0]
		for _, reason := range reasons {
			page, want := render(t, p, reason, "a.test", "en"), 0
			if slices.Contains(saysWhy, reason) {
				want = 1
			}
			speaksOfButton := strings.Contains(page, "<button") || strings.Contains(page, english.Cookie)
			if strings.Count(page, english.Why[reason]) != want || speaksOfButton != reason.hasButton() {
				t.Errorf("%s, for %s:\n%s", text, reason, page)
			}
		}
	}
}

func TestAReasonThatNobodySeesIsSaidAgain(t *testing.T) {
	for _, start := range []string{
		`<title>{{.Why}}</title>`, `<meta name="description" content="{{.Why}}">`, `<div hidden><p>{{.Why}}</div>`, `<noscript>{{.Why}}</noscript>`,
	} {
		p, err := loadPage(t, start+"{{.Form}}")
		testkit.Must(t, err)
		if page := render(t, p, BusyForm, "a.test", "en"); !strings.HasSuffix(page, "<p>"+translations[0].Why[BusyForm]+"</p>") {
			t.Errorf("%s gives %s", start, page)
		}
	}
}

func TestThePageSpeaksTheVisitorsLanguage(t *testing.T) {
	for header, want := range map[string]string{
		"": "en", "C": "en", "*": "en", "tlh": "en", "\x00;;;": "en",
		"de-AT,en;q=0.5": "de", "en;q=0.1,fr": "fr", "fi,ja;q=0.3": "ja", "pt-BR": "pt", "uk,ru;q=0.9": "uk",
		"zh-CN": "zh-Hans", "zh-TW": "zh-Hant", "zh-HK,zh;q=0.9": "zh-Hant", "zh-MO,zh,en": "zh-Hant", "zh,zh-TW": "zh-Hans", "zh-SG,zh-HK": "zh-Hans",
		"pt-PT,en": "pt", "es-419,en-US": "es", "en-IN,hi": "en", "de;q=0,fr;q=0.1": "fr", "ko," + strings.Repeat("en-GB;q=0.5,", 500): "ko",
	} {
		if page := render(t, DefaultPage(), Challenge, "a.test", header); !strings.Contains(page, `<html lang="`+want+`"`) {
			t.Errorf("%.30q: want %s:\n%.60s", header, want, page)
		}
	}
}

func TestTheHostIsReadableAndStaysText(t *testing.T) {
	for host, want := range map[string]string{"xn--bcher-kva.example": "bücher.example", "<b>'\u202e": `&lt;b&gt;&#39;\u202e`} {
		if page := render(t, DefaultPage(), Challenge, host, "en"); !strings.Contains(page, ">"+want+"</h1>") {
			t.Errorf("%s:\n%s", host, page)
		}
	}
}

func loadPage(t *testing.T, text string) (*Page, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.html")
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return LoadPage(path)
}

func TestAnOperatorsPageAsEditorsSaveIt(t *testing.T) {
	const text = "<p lang={{.Lang}}>Café {{.Host}}{{.Form}}"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testkit.Must(t, err)
	for _, saved := range []string{text, "\uFEFF" + text, wide} {
		p, err := loadPage(t, saved)
		testkit.Must(t, err)
		if page := render(t, p, Challenge, "a.test", "de"); !strings.HasPrefix(page, `<p lang=de>Café a.test<form method="post">`) {
			t.Errorf("%q gives %q", saved, page)
		}
	}
}

func TestABrokenPageIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{{.Form":                                  "unclosed action",
		"{{.Form}}{{.Nope}}":                       "Nope",
		"<p>Welcome":                               "put {{.Form}}",
		"<!-- {{.Form}} -->":                       "put {{.Form}}",
		`{{if ne .Lang "ja"}}{{.Form}}{{end}}`:     "put {{.Form}}",
		`{{if ne .Reason "busy"}}{{.Form}}{{end}}`: "put {{.Form}}",
		"<p>Caf\xe9{{.Form}}":                      "save it as UTF-8",
	} {
		if _, err := loadPage(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", text, err, want)
		}
	}
}

func TestAPageThatFailsForOneHostLocksNobodyOut(t *testing.T) {
	p, err := loadPage(t, `{{if eq .Host "example.com"}}{{.Form}}{{end}}`)
	testkit.Must(t, err)
	w := httptest.NewRecorder()
	if err := p.Serve(w, showing(firefox), Challenge, "a.test"); err == nil || !strings.Contains(w.Body.String(), "<button") {
		t.Errorf("%v:\n%s", err, w.Body)
	}
}

func BenchmarkPage(b *testing.B) {
	w, r := httptest.NewRecorder(), showing(firefox)
	r.Header.Set("Sec-Fetch-Site", "cross-site")
	r.Header.Set("Referer", "https://www.google.com/")
	for b.Loop() {
		w.Body.Reset()
		testkit.Must(b, DefaultPage().Serve(w, r, Challenge, site.Host))
	}
}
