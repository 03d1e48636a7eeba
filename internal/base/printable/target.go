package printable

import (
	"slices"
	"strings"
)

// maxTarget is the most bytes of a request's target that are worth showing as an example.
const maxTarget = 200

// secretEndings end the names of parameters that may hold a secret, such as access_token and apiKey.
var secretEndings = []string{
	"token", "key", "secret", "password", "passwd", "pwd", "pass", "auth", "credential",
	"sig", "signature", "code", "session", "sessionid", "sid", "nonce", "jwt",
}

// Target returns a short copy of a path and its query, without secrets, to show as an example.
func Target(target string) string { return strings.Clone(WithoutSecrets(Cut(target, maxTarget))) }

// WithoutSecrets replaces by "..." the value of each parameter whose name suggests a secret.
func WithoutSecrets(target string) string {
	var hidden strings.Builder
	copied, start := 0, 0
	for parameter := range strings.SplitSeq(target, "&") {
		name, _, hasValue := strings.Cut(parameter, "=")
		endsIn := func(ending string) bool { return strings.EqualFold(name[max(len(name)-len(ending), 0):], ending) }
		if hasValue && slices.ContainsFunc(secretEndings, endsIn) {
			hidden.WriteString(target[copied:start+len(name)] + "=...")
			copied = start + len(parameter)
		}
		start += len(parameter) + len("&")
	}
	if copied == 0 {
		return target
	}
	return hidden.String() + target[copied:]
}
