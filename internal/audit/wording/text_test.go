package wording

import "testing"

func TestPathsAreShownAsInAnAddressBar(t *testing.T) {
	for path, want := range map[string]string{
		"/%E6%97%A5%e6%9c%ac/a%20b%2Fc": "/日本/a%20b%2Fc",
		"/%E2%80%AEgpj%C2%A0%0A":        "/%E2%80%AEgpj%C2%A0%0A", // these would be invisible
		"/%E6%97%A5%E6%9…%AC%FF":        "/日%E6%9…%AC%FF",
	} {
		if got := Readable(path); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
