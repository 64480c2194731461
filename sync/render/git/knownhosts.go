package git

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const byteOrderMark = "\ufeff"

// hostKeys is what known_hosts says of one server. The package knownhosts reads only files, which a program that
// has the text in a Secret and a read-only disk cannot give it.
type hostKeys struct {
	keys, authorities, revoked []ssh.PublicKey
}

// findHostKeys returns the keys that known_hosts texts have for a server. It skips lines that it cannot read, as OpenSSH does.
func findHostKeys(hostPort string, texts ...[]byte) (hostKeys, error) {
	var found hostKeys
	host := strings.ToLower(knownhosts.Normalize(hostPort))
	for _, text := range texts {
		for line := range bytes.Lines(bytes.TrimPrefix(text, []byte(byteOrderMark))) {
			marker, patterns, key, _, _, err := ssh.ParseKnownHosts(line)
			switch {
			case err != nil:
			case marker == "revoked":
				found.revoked = append(found.revoked, key)
			case !listsHost(patterns, host):
			case marker == "cert-authority":
				found.authorities = append(found.authorities, key)
			case marker == "":
				found.keys = append(found.keys, key)
			}
		}
	}
	if len(found.keys)+len(found.authorities) == 0 {
		return hostKeys{}, fmt.Errorf("known_hosts has no host key for %s", host)
	}
	return found, nil
}

func listsHost(patterns []string, host string) bool {
	listed := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if !matchesHost(pattern, host) {
			continue
		}
		if negated {
			return false
		}
		listed = true
	}
	return listed
}

func matchesHost(pattern, host string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		encodedSalt, digest, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return err == nil && digest == base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	// Only "*" and "?" are special: brackets enclose a host that has a port.
	literal := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(strings.ToLower(pattern))
	matched, err := path.Match(literal, host)
	return err == nil && matched
}

// algorithms returns the host key algorithms that the known keys can verify. Left to choose, a server may show a key of a
// type that known_hosts lacks.
func (h hostKeys) algorithms() []string {
	var names []string
	if len(h.authorities) > 0 {
		names = slices.DeleteFunc(ssh.SupportedAlgorithms().HostKeys, func(name string) bool { return !strings.Contains(name, "-cert-") })
	}
	for _, key := range h.keys {
		if key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		names = append(names, key.Type())
	}
	return names
}

func (h hostKeys) verify(hostPort string, remote net.Addr, key ssh.PublicKey) error {
	checker := ssh.CertChecker{
		IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return containsKey(h.authorities, authority) },
		IsRevoked: func(cert *ssh.Certificate) bool {
			return containsKey(h.revoked, cert) || containsKey(h.revoked, cert.Key) || containsKey(h.revoked, cert.SignatureKey)
		},
		HostKeyFallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			switch {
			case containsKey(h.revoked, key):
				return errors.New("the server's host key is revoked in known_hosts")
			case !containsKey(h.keys, key):
				return fmt.Errorf("the server's host key %s is not the one in known_hosts", ssh.FingerprintSHA256(key))
			}
			return nil
		},
	}
	return checker.CheckHostKey(hostPort, remote, key)
}

func containsKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(listed ssh.PublicKey) bool { return bytes.Equal(listed.Marshal(), key.Marshal()) })
}
