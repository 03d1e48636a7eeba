package agent

// Client is who a User-Agent claims to be. Clients are shared and must not be changed.
type Client struct {
	Name     string
	Kind     Kind
	Operator string

	// Known is set for a row of the data file or a taught client. Only then
	// is Name drawn from a fixed set, and not chosen by the sender.
	Known bool

	// Names are the robots.txt names that mean this client, most specific first.
	Names []string
	// Fallbacks are the names that its operator says it obeys when no group names it.
	Fallbacks []string
	// IgnoresCrawlDelay is set where the operator documents that it does.
	IgnoresCrawlDelay bool
	// IgnoresStar is set where the operator documents that it does not read the * group.
	IgnoresStar bool
	// SharesHeaderWith holds the robots.txt names of other crawlers that send this client's User-Agent.
	SharesHeaderWith []string

	// MayBeScript is set for an unknown Crawler that gives a contact address, and does not say that it crawls.
	MayBeScript bool
	// OpensLinks is set for an office program, which fetches a link itself before it opens the browser.
	OpensLinks bool
	// ReadsIndexes is set for a package tool that finds its files in HTML lists.
	ReadsIndexes bool

	Proof Proof
}

// Proof says how an address can be shown to belong to a client's operator.
type Proof struct {
	Ranges  []string // URLs of published address ranges
	Domains []string // suffixes of forward-confirmed reverse DNS names
	// Partial is set where real traffic can fail the check, so that a miss proves nothing.
	Partial bool
}

// Identity is the outcome of checking a client's claim against its Proof.
type Identity uint8

// The identities. Unchecked is that of every client while verification is off.
const (
	Unchecked Identity = iota
	Unknown
	Verified
	Spoofed
)

var identityNames = []string{Unchecked: "", Unknown: "unknown", Verified: "verified", Spoofed: "spoofed"}

func (i Identity) String() string { return identityNames[i] }
