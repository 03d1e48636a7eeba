package agent

import (
	"net/http"
	"strings"
	"testing"
)

// chromeRequest returns the headers with which Chrome opens a page, with some replaced: name, value, ...
func chromeRequest(changes ...string) http.Header {
	h := http.Header{
		"Accept":                    {"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"},
		"Accept-Encoding":           {"gzip, deflate, br, zstd"},
		"Accept-Language":           {"en-US,en;q=0.9"},
		"Priority":                  {"u=0, i"},
		"Sec-Ch-Ua":                 {`"Chromium";v="140", "Not=A?Brand";v="24", "Google Chrome";v="140"`},
		"Sec-Ch-Ua-Mobile":          {"?0"},
		"Sec-Ch-Ua-Platform":        {`"Windows"`},
		"Sec-Fetch-Dest":            {"document"},
		"Sec-Fetch-Mode":            {"navigate"},
		"Sec-Fetch-Site":            {"none"},
		"Sec-Fetch-User":            {"?1"},
		"Upgrade-Insecure-Requests": {"1"},
		"User-Agent":                {chrome},
	}
	for i := 0; i < len(changes); i += 2 {
		h.Set(changes[i], changes[i+1])
	}
	return h
}

func TestBrandsOfPeople(t *testing.T) {
	for _, brand := range []string{
		"Google Chrome", "Brave", "Opera", "Opera GX", "OperaMobile", "Microsoft Edge", "Microsoft Edge WebView2",
		"DuckDuckGo", "Yandex", "YaBrowser", "Yowser", "Android WebView", "Samsung Internet", "Vivaldi", "Whale",
		"HuaweiBrowser", "Ecosia", "Qwant", "Sogou", "Seznam", "Cursor", "Code", "Comet", "Slack", "Cubot", "Operator",
		" Not A;Brand", `\"Not\\A;Brand`, "Not/A)Brand", "Not_A Brand", "Not.A/Brand", "",
	} {
		list := `"Chromium";v="140", "` + brand + `";v="8", "Not)A;Brand";v="99"`
		if got := NewIdentifier(nil).IdentifyRequest(chromeRequest("Sec-CH-UA", list)); got != browser {
			t.Errorf("%s is %+v", list, got)
		}
	}
}

func TestNamedElsewhere(t *testing.T) {
	id := NewIdentifier(map[string]Kind{"Kiosk": Browser, "Acme": Tool, "ours.example": Service})
	for _, test := range []struct {
		header, value, name string
		kind                Kind
		known               bool
	}{
		{"Sec-CH-UA", `"Lightpanda";v="1"`, "Lightpanda", AI, true},
		{"Sec-CH-UA", `"Not;A=Brand";v="99", "HeadlessChrome";v="139", "Chromium";v="139"`, "HeadlessChrome", Script, true},
		{"Sec-CH-UA", `"Chromium";v="139","gptbot";v="1"`, "GPTBot", AI, true},
		{"Sec-CH-UA", `"Acme";v="1"`, "Acme", Tool, true},
		{"Sec-CH-UA", `"Kiosk";v="1"`, "Kiosk", Browser, true},
		{"Signature-Agent", `"https://agent.example"`, "agent.example", Assistant, false},
		{"Signature-Agent", `sig1="https://Agent.Example:8443/keys";type=directory`, "agent.example", Assistant, false},
		{"Signature-Agent", `https://agent.example/`, "agent.example", Assistant, false},
		{"Signature-Agent", `agent.example`, "agent.example", Assistant, false},
		{"Signature-Agent", `"https://chatgpt.com"`, "ChatGPT Agent", Assistant, true},
		{"Signature-Agent", `"https://ours.example"`, "ours.example", Service, true},
		{"Signature-Agent", `"https://Googlebot"`, "signed-agent", Assistant, false},
		{"Signature-Agent", `"data:application/json;base64,e30="`, "signed-agent", Assistant, false},
		{"Signature-Agent", `"https://a.<b>.example"`, "signed-agent", Assistant, false},
		{"Signature-Agent", "\"https://\xff.example\"", "signed-agent", Assistant, false},
		{"Signature-Agent", strings.Repeat("a.", 1000), "signed-agent", Assistant, false},
		{"Signature-Agent", "", "browser", Browser, false},
	} {
		got := id.IdentifyRequest(chromeRequest(test.header, test.value))
		if got.Name != test.name || got.Kind != test.kind || got.Known != test.known {
			t.Errorf("%s: %.80s is %+v, want the %v %s", test.header, test.value, got, test.kind, test.name)
		}
		if err := CheckShownName(got.Name); err != nil {
			t.Error(err)
		}
	}
}

func TestOnlyABrowserIsNamedElsewhere(t *testing.T) {
	id := NewIdentifier(nil)
	for _, userAgent := range []string{"GPTBot/1.0", "curl/8.5.0", "FooBot/1.0", ""} {
		h := chromeRequest("User-Agent", userAgent, "Sec-CH-UA", `"Googlebot";v="1"`, "Signature-Agent", `"https://a.example"`)
		if got, want := id.IdentifyRequest(h), id.Identify(userAgent); got != want {
			t.Errorf("%q is %+v, want %+v", userAgent, got, want)
		}
	}
	if got := id.IdentifyRequest(nil); got != anonymous {
		t.Errorf("a request without headers is %+v", got)
	}
}

func TestIdentifyRequestDoesNotAllocate(t *testing.T) {
	id, h := NewIdentifier(nil), chromeRequest()
	if n := testing.AllocsPerRun(100, func() { id.IdentifyRequest(h) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkIdentifyRequest(b *testing.B) {
	id, h := NewIdentifier(nil), chromeRequest()
	b.Run("User-Agent alone", func(b *testing.B) {
		for b.Loop() {
			id.Identify(h["User-Agent"][0])
		}
	})
	b.Run("all headers", func(b *testing.B) {
		for b.Loop() {
			id.IdentifyRequest(h)
		}
	})
}
