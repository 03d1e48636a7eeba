package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
)

// No crawler has more than this. A wider prefix would verify a good part of the internet.
const (
	widestIPv4 = 8
	widestIPv6 = 16
)

// ranges is a set of addresses, as sorted prefixes that do not overlap.
type ranges []netip.Prefix

func (r ranges) contains(addr netip.Addr) bool {
	i, found := slices.BinarySearchFunc(r, addr, func(p netip.Prefix, addr netip.Addr) int {
		return p.Addr().Compare(addr)
	})
	if found {
		return true
	}
	return i > 0 && r[i-1].Contains(addr)
}

// newRanges reads prefixes and single addresses. One bad entry spoils
// them all: a list with holes would get a real crawler called a spoofer.
func newRanges(entries []string) (ranges, error) {
	if len(entries) == 0 {
		return nil, errors.New("it lists no addresses")
	}
	prefixes := make([]netip.Prefix, len(entries))
	for i, entry := range entries {
		prefix, err := parsePrefix(entry)
		if err != nil {
			return nil, err
		}
		prefixes[i] = prefix
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare) // of two that overlap, the wider is first
	var r ranges
	for _, prefix := range prefixes {
		if len(r) == 0 || !r[len(r)-1].Overlaps(prefix) {
			r = append(r, prefix)
		}
	}
	return r, nil
}

func parsePrefix(entry string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(entry)
	if err != nil {
		addr, err := netip.ParseAddr(entry)
		if err != nil {
			return netip.Prefix{}, fmt.Errorf("%.60q is not an address or a prefix such as 192.0.2.0/24", entry)
		}
		prefix = netip.PrefixFrom(addr, addr.BitLen())
	}
	first := clientip.Canonical(prefix.Addr())
	wrapperBits := prefix.Addr().BitLen() - first.BitLen() // 96 for IPv4 written as IPv6
	prefix = netip.PrefixFrom(first, max(prefix.Bits()-wrapperBits, 0))
	widest := widestIPv6
	if prefix.Addr().Is4() {
		widest = widestIPv4
	}
	if prefix.Bits() < widest {
		return netip.Prefix{}, fmt.Errorf("%s is too wide for one operator; the limit is /%d", entry, widest)
	}
	return prefix.Masked(), nil
}

var prefixesKey = regexp.MustCompile(`"prefixes"\s*:`)

// parseRanges reads a range file: the operators' JSON, alone or
// inside a web page, or a plain list with one entry on each line.
func parseRanges(data []byte) (ranges, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(data))
	isPage := strings.HasPrefix(text, "<")
	if !isPage && !strings.HasPrefix(text, "{") {
		return newRanges(plainEntries(text))
	}
	if isPage {
		text = html.UnescapeString(text)
	}
	entries, err := jsonEntries(text)
	if err != nil {
		return nil, err
	}
	return newRanges(entries)
}

func jsonEntries(text string) ([]string, error) {
	key := prefixesKey.FindStringIndex(text)
	if key == nil {
		return nil, errors.New(`it is a web page or JSON without a "prefixes" list`)
	}
	var list []struct {
		IPv4 string `json:"ipv4Prefix"`
		IPv6 string `json:"ipv6Prefix"`
		IP   string `json:"ip_prefix"`
	}
	if err := json.NewDecoder(strings.NewReader(text[key[1]:])).Decode(&list); err != nil {
		return nil, fmt.Errorf(`its "prefixes" list is broken: %w`, err)
	}
	var entries []string
	for i, item := range list {
		found := strings.Fields(item.IPv4 + " " + item.IPv6 + " " + item.IP)
		if len(found) == 0 {
			return nil, fmt.Errorf(`item %d of its "prefixes" list has no ipv4Prefix or ipv6Prefix`, i+1)
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

func plainEntries(text string) []string {
	var entries []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		for _, comment := range []string{"#", ";", "//"} {
			line, _, _ = strings.Cut(line, comment)
		}
		line = strings.TrimSpace(line)
		if line != "" {
			entries = append(entries, line)
		}
	}
	return entries
}
