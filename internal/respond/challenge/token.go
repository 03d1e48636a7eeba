// Package challenge is the page with one button, and the passes and tickets that a press earns.
// Who is asked is for the engine to say.
//
// A pass is a cookie, and a ticket is a parameter in a URL for a browser that keeps no cookies.
// Both are signed, so the server keeps nothing for them. A visit goes like this:
//
//  1. [Page.Serve] shows the button.
//  2. [ReadPress] knows its POST, and [Button.Answer] leads on with a pass and a ticket.
//  3. [Button.Check] accepts either. If both came back, [DropTicket] leads to the clean address.
package challenge

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"io"
	"sync"
	"time"
)

// The layout of a token, before base64. Tickets, and the passes of earlier releases, are short:
//
//	short: version 1, key ID, expiry in Unix seconds, signature
//	long:  version 2, key ID, expiry in Unix seconds, time of making in Unix milliseconds, random bytes, signature
const (
	shortVersion = 1
	longVersion  = 2

	keyIDAt  = 1
	expiryAt = keyIDAt + len(keyID{})
	madeAt   = expiryAt + 8
	randomAt = madeAt + 8

	signatureSize = 16
	shortSize     = madeAt + signatureSize
	longSize      = randomAt + 4 + signatureSize
)

// Strict decoding leaves each token one spelling.
var encoding = base64.RawURLEncoding.Strict()

// token has room for either layout. Its first byte says which it holds.
type token [longSize]byte

func shortToken(expiry time.Time) token {
	t := token{shortVersion}
	binary.BigEndian.PutUint64(t[expiryAt:], uint64(expiry.Unix()))
	return t
}

func longToken(made, expiry time.Time) token {
	t := shortToken(expiry)
	t[0] = longVersion
	binary.BigEndian.PutUint64(t[madeAt:], uint64(made.UnixMilli()))
	_, _ = rand.Read(t[randomAt : longSize-signatureSize]) // it never fails
	return t
}

func parseToken(text string) (t token, ok bool) {
	if len(text) > encoding.EncodedLen(longSize) {
		return t, false
	}
	var buffer [2 * longSize]byte // spares the text's copy an allocation
	n, err := encoding.Decode(t[:], append(buffer[:0], text...))
	isKnown := t[0] == shortVersion || t[0] == longVersion
	return t, err == nil && isKnown && n == t.size() && len(text) == encoding.EncodedLen(n)
}

func (t *token) size() int {
	if t[0] == shortVersion {
		return shortSize
	}
	return longSize
}

func (t *token) String() string    { return encoding.EncodeToString(t[:t.size()]) }
func (t *token) content() []byte   { return t[:t.size()-signatureSize] }
func (t *token) signature() []byte { return t[t.size()-signatureSize : t.size()] }
func (t *token) keyID() keyID      { return keyID(t[keyIDAt:expiryAt]) }
func (t *token) expiry() time.Time { return time.Unix(int64(binary.BigEndian.Uint64(t[expiryAt:])), 0) }

// made returns when the token was made. A short one does not say, so its life is needed.
func (t *token) made(life time.Duration) time.Time {
	if t[0] == shortVersion {
		return t.expiry().Add(-life)
	}
	return time.UnixMilli(int64(binary.BigEndian.Uint64(t[madeAt:])))
}

// claim is what a token is good for. It is signed with the token, and not part of it.
type claim struct {
	use    use
	host   string
	detail string // the User-Agent of a pass, or the arrival and path of a ticket
}

type use byte

const (
	passUse   use = 'p'
	ticketUse use = 't'
)

// keyID tells a token of another key from one that is only wrong.
type keyID [4]byte

// key signs tokens. It is safe for concurrent use.
type key struct {
	secret  []byte
	id      keyID
	signers sync.Pool // of *signer; a new one costs as much as a signature
}

type signer struct {
	mac    hash.Hash
	buffer [512]byte // holds the message for any usual host and User-Agent
}

func newKey(secret []byte) *key {
	k := &key{secret: secret}
	k.signers.New = func() any { return &signer{mac: hmac.New(sha256.New, secret)} }
	mac := hmac.New(sha256.New, secret)
	_, _ = io.WriteString(mac, "key ID") // a hash takes every write
	k.id = keyID(mac.Sum(nil))
	return k
}

// sign returns the token with this key's ID and signature.
func (k *key) sign(t token, c claim) token {
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	copy(t[keyIDAt:], k.id[:])

	// The host's length keeps it apart from the detail.
	message := append(s.buffer[:0], t.content()...)
	message = append(message, byte(c.use))
	message = binary.AppendUvarint(message, uint64(len(c.host)))
	message = append(message, c.host...)
	message = append(message, c.detail...)

	s.mac.Reset()
	s.mac.Write(message)
	copy(t.signature(), s.mac.Sum(message[:0]))
	return t
}

func (k *key) signed(t token, c claim) bool {
	want := k.sign(t, c)
	return hmac.Equal(t.signature(), want.signature())
}
