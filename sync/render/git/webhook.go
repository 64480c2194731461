package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"strings"
)

// defaultMaxWebhookSize is the most that GitHub sends.
const defaultMaxWebhookSize = 25 << 20

// WebhookOptions configures [NewWebhook]. Printing or logging it does not show the secret.
type WebhookOptions struct {
	// Secret is GitHub's webhook secret and GitLab's secret token. It is required. White space around it is ignored.
	Secret string
	// OnPush is told of each authentic push, with the request's context, and possibly concurrently. It is required.
	// The sender waits for it, so it should only start a refresh.
	OnPush func(ctx context.Context, push Push)
	// MaxBodySize is the most bytes in a request. Zero or negative means 25 MiB.
	MaxBodySize int64
}

// String does not show the secret.
func (o WebhookOptions) String() string { return "git.WebhookOptions{Secret: [redacted]}" }

// GoString does not show the secret.
func (o WebhookOptions) GoString() string { return o.String() }

// LogValue does not show the secret.
func (o WebhookOptions) LogValue() slog.Value { return slog.StringValue(o.String()) }

// NewWebhook returns a handler for the push webhooks of GitHub and GitLab. It answers 202 to a push, 200 to any
// other authentic event such as a ping, 401 to a missing or wrong signature or token, and 400, 405, 413 or 415 to
// a request that it cannot read. Nothing is parsed before it is authenticated.
//
// Serve it over HTTPS, from an [http.Server] with a ReadTimeout.
func NewWebhook(opts WebhookOptions) (http.Handler, error) {
	secret := []byte(strings.TrimSpace(opts.Secret))
	if len(secret) == 0 {
		return nil, errors.New("git webhook: a secret is required")
	}
	if opts.OnPush == nil {
		return nil, errors.New("git webhook: OnPush is required")
	}
	hook := &webhook{secret: secret, onPush: opts.OnPush, maxBodySize: cmp.Or(max(opts.MaxBodySize, 0), defaultMaxWebhookSize)}
	// A function prints as an address, where the struct would show its secret.
	return http.HandlerFunc(hook.serve), nil
}

type webhook struct {
	secret      []byte
	onPush      func(context.Context, Push)
	maxBodySize int64
}

// refusal is the answer to a request that is turned away.
type refusal struct {
	status int
	reason string
}

func (h *webhook) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "only POST is allowed", http.StatusMethodNotAllowed)
		return
	}
	body, refused := h.authenticate(w, r)
	if refused != nil {
		http.Error(w, refused.reason, refused.status)
		return
	}
	if !isPushEvent(r.Header) {
		w.WriteHeader(http.StatusOK)
		return
	}
	push, refused := decodePush(r.Header.Get("Content-Type"), body)
	if refused != nil {
		http.Error(w, refused.reason, refused.status)
		return
	}
	h.onPush(r.Context(), push)
	w.WriteHeader(http.StatusAccepted)
}

// authenticate returns the body of an authentic request. It reads none that the headers alone rule out.
func (h *webhook) authenticate(w http.ResponseWriter, r *http.Request) ([]byte, *refusal) {
	unauthorized := &refusal{http.StatusUnauthorized, "the signature or token is missing or wrong"}
	signature, signed := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	if !signed && !h.isToken(r.Header.Get("X-Gitlab-Token")) {
		return nil, unauthorized
	}
	body, refused := h.readBody(w, r)
	if refused == nil && signed && !h.isSignature(signature, body) {
		return nil, unauthorized
	}
	return body, refused
}

// isToken compares digests, so that the time taken does not tell the secret's length either.
func (h *webhook) isToken(token string) bool {
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256(h.secret)
	return hmac.Equal(got[:], want[:])
}

func (h *webhook) isSignature(signature string, body []byte) bool {
	mac := hmac.New(sha256.New, h.secret)
	mac.Write(body)
	got, err := hex.DecodeString(signature)
	return err == nil && hmac.Equal(got, mac.Sum(nil))
}

func (h *webhook) readBody(w http.ResponseWriter, r *http.Request) ([]byte, *refusal) {
	tooLarge := &refusal{http.StatusRequestEntityTooLarge, "the body is too large"}
	if r.ContentLength > h.maxBodySize {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.maxBodySize))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if err != nil {
		return nil, &refusal{http.StatusBadRequest, "the body cannot be read"}
	}
	return body, nil
}

func isPushEvent(header http.Header) bool {
	gitLab := header.Get("X-Gitlab-Event")
	return header.Get("X-GitHub-Event") == "push" || gitLab == "Push Hook" || gitLab == "Tag Push Hook"
}

func decodePush(contentType string, body []byte) (Push, *refusal) {
	switch mediaType, _, _ := mime.ParseMediaType(contentType); mediaType {
	case "application/json", "":
	case "application/x-www-form-urlencoded":
		// JSON that was sent with curl's default content type is read as it is.
		if form, err := url.ParseQuery(string(body)); err == nil && !bytes.HasPrefix(body, []byte("{")) {
			body = []byte(form.Get("payload"))
		}
	default:
		return Push{}, &refusal{http.StatusUnsupportedMediaType, "the body must be JSON or a form"}
	}
	push, err := parsePush(body)
	if err != nil {
		return Push{}, &refusal{http.StatusBadRequest, err.Error()}
	}
	return push, nil
}
