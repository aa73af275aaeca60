package parts

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const (
	// protocolVersion changes with the frames, the hello or the control routes.
	protocolVersion = 2
	// MinSecret is the least length of a secret, in bytes. Anyone who can connect sees the public
	// key, and can then test guesses of the secret offline.
	MinSecret = 16
)

// A MismatchError says that another part answered, but cannot belong to this fabric.
type MismatchError string

func (e MismatchError) Error() string { return string(e) }

const errWrongKey MismatchError = "it has a different secret; give every part the same --secret-file"

// newTLSConfig derives one key from the secret. Each end proves that it holds that key.
func newTLSConfig(secret []byte) (*tls.Config, error) {
	if len(secret) < MinSecret {
		return nil, fmt.Errorf("the secret has %d bytes, and needs at least %d", len(secret), MinSecret)
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, "softib parts", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:                  tls.RequireAnyClientCert,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		InsecureSkipVerify:          true, //nolint:gosec // there is no authority: VerifyConnection checks the key itself
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				return errWrongKey
			}
			return nil
		},
	}, err
}

// A hello is the first thing that each end sends inside TLS.
type hello struct {
	Version int    `json:"version"`
	Fabric  string `json:"fabric"`
	Parts   int    `json:"parts"`
	Part    int    `json:"part"`
	// The end that dials sets To, the part that it wants, and Trunk, if the connection is for cables and not for routes.
	To    int  `json:"to"`
	Trunk bool `json:"trunk"`
}

// check says why the sender of h cannot belong to our fabric, or returns nil.
func (h hello) check(ours hello) error {
	switch {
	case h.Version != ours.Version:
		return MismatchError(fmt.Sprintf("it speaks version %d of the protocol, and this part %d; run the same softib everywhere", h.Version, ours.Version))
	case h.Fabric != ours.Fabric:
		return MismatchError("it runs a different fabric; give every part the same file")
	case h.Parts != ours.Parts:
		return MismatchError(fmt.Sprintf("it is one of %d parts, and this is one of %d", h.Parts, ours.Parts))
	case h.Part < 0 || h.Part >= ours.Parts || h.Part == ours.Part || h.Part != ours.To && ours.To != anyPart || h.To != ours.Part && h.To != anyPart:
		return MismatchError(fmt.Sprintf("it says that it is part %d, and its list of peers differs; give every part the same --peers", h.Part+1))
	}
	return nil
}

const anyPart = -1

// handshake completes the TLS handshake, swaps hellos, and closes conn if that fails.
func handshake(ctx context.Context, conn *tls.Conn, ours hello, timeout time.Duration) (theirs hello, err error) {
	defer context.AfterFunc(ctx, func() { hangUp(conn) })()
	_ = conn.SetDeadline(time.Now().Add(timeout)) // on a closed connection, what follows fails too
	text, _ := json.Marshal(ours)
	if _, err = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(text))), text...)); err == nil {
		theirs, err = readHello(conn)
	}
	if err == nil {
		err = theirs.check(ours)
	}
	if err != nil {
		hangUp(conn)
		return theirs, explainHandshake(err)
	}
	return theirs, conn.SetDeadline(time.Time{})
}

func readHello(r io.Reader) (h hello, err error) {
	var length uint16
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return h, err
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return h, err
	}
	if json.Unmarshal(text, &h) != nil {
		return h, MismatchError("its first message makes no sense; run the same softib everywhere")
	}
	return h, nil
}

func explainHandshake(err error) error {
	var op *net.OpError
	switch {
	case errors.As(err, new(tls.RecordHeaderError)):
		return MismatchError("it does not speak TLS, so it is not a part of a softib fabric")
	case errors.As(err, &op) && op.Timeout():
		return errors.New("it did not finish the handshake in time")
	case op != nil && op.Op == "remote error" && op.Err.Error() == "tls: bad certificate":
		return errWrongKey
	}
	return err
}
