package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/storage/memory"
)

// recentHistory is how many commits of each branch and tag are searched before all history is.
const recentHistory = 50

// server speaks Git's upload-pack protocol.
type server interface {
	// connect reads the server's refs. The session ends with ctx at the latest.
	connect(ctx context.Context) (session, error)
}

// session is a connection to a server whose refs have been read. It allows one fetch.
type session interface {
	advertised() *packp.AdvRefs
	uploadPack(ctx context.Context, req *packp.UploadPackRequest) (io.ReadCloser, error)
	close()
}

// remote is a repository on a server.
type remote struct {
	server  server
	maxSize int64
}

func (r remote) listRefs(ctx context.Context) (refs, error) {
	s, err := r.server.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	adv, listed := s.advertised(), refs{}
	if adv.Head != nil {
		listed[headRef] = adv.Head.String()
	}
	for name, hash := range adv.References {
		if peeled, ok := adv.Peeled[name]; ok {
			hash = peeled
		}
		listed[name] = hash.String()
	}
	return listed, nil
}

func (r remote) load(ctx context.Context, id string) (*commit, error) {
	if isFullID(id) {
		found, search, err := r.loadAlone(ctx, id)
		if !search {
			return found, err
		}
	}
	found, err := r.searchHistory(ctx, id, recentHistory)
	if errors.Is(err, errNoCommit) {
		return r.searchHistory(ctx, id, 0)
	}
	return found, err
}

// loadAlone asks for one commit without its history. Servers hand out a commit that no ref points at only if they
// are set up to; where that may be the reason for a failure, search is true.
func (r remote) loadAlone(ctx context.Context, id string) (found *commit, search bool, err error) {
	s, err := r.server.connect(ctx)
	if err != nil {
		return nil, false, err
	}
	defer s.close()
	want, isTip := wantFor(s.advertised(), plumbing.NewHash(id))
	objects, err := r.fetch(ctx, s, []plumbing.Hash{want}, 1)
	switch {
	case err == nil:
		found, err = readCommit(ctx, objects, id, r.maxSize)
		return found, false, err
	case isTip || errors.Is(err, errTooLarge) || ctx.Err() != nil:
		return nil, false, err
	case s.advertised().Capabilities.Supports(capability.AllowReachableSHA1InWant):
		return nil, false, fmt.Errorf("the server did not hand out the commit, and may not have it: %w", err)
	default:
		return nil, true, err
	}
}

// wantFor returns what to ask for to get a commit, and whether the server has offered it.
func wantFor(adv *packp.AdvRefs, hash plumbing.Hash) (plumbing.Hash, bool) {
	for name, tip := range adv.References {
		if peeled, ok := adv.Peeled[name]; tip == hash || ok && peeled == hash {
			return tip, true
		}
	}
	return hash, adv.Head != nil && *adv.Head == hash
}

// searchHistory looks for a commit behind all branches and tags, to a depth that is unlimited if zero.
func (r remote) searchHistory(ctx context.Context, id string, depth int) (*commit, error) {
	s, err := r.server.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	var wants []plumbing.Hash
	for name, tip := range s.advertised().References {
		if strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix) {
			wants = append(wants, tip)
		}
	}
	if len(wants) == 0 {
		return nil, errNoCommit
	}
	plumbing.HashesSort(wants)
	objects, err := r.fetch(ctx, s, slices.Compact(wants), depth)
	if err != nil {
		return nil, fmt.Errorf("searching the history for the commit: %w", err)
	}
	var ids []string
	for hash := range objects.Commits {
		ids = append(ids, hash.String())
	}
	for hash := range objects.Tags {
		ids = append(ids, hash.String())
	}
	if id, err = onlyMatch(id, ids); err != nil {
		return nil, err
	}
	return readCommit(ctx, objects, id, r.maxSize)
}

func (r remote) fetch(ctx context.Context, s session, wants []plumbing.Hash, depth int) (*memory.Storage, error) {
	req, err := newFetchRequest(s.advertised().Capabilities, wants, depth)
	if err != nil {
		return nil, err
	}
	response, err := s.uploadPack(ctx, req)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	var pack io.Reader = response
	if req.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	return readPack(ctx, pack, r.maxSize)
}

func newFetchRequest(offered *capability.List, wants []plumbing.Hash, depth int) (*packp.UploadPackRequest, error) {
	req := packp.NewUploadPackRequest()
	req.Wants = wants
	for _, feature := range []capability.Capability{capability.OFSDelta, capability.Sideband64k, capability.NoProgress, capability.Shallow} {
		if !offered.Supports(feature) {
			continue
		}
		if err := req.Capabilities.Set(feature); err != nil {
			return nil, err
		}
	}
	if offered.Supports(capability.Shallow) {
		req.Depth = packp.DepthCommits(depth)
	}
	// Azure DevOps insists on this, and it changes nothing for a client that names no commit of its own. Over HTTP
	// go-git strikes it from the offer, but leaves no-done, which depends on it.
	if offered.Supports(capability.MultiACKDetailed) || offered.Supports(capability.NoDone) {
		return req, req.Capabilities.Set(capability.MultiACKDetailed)
	}
	return req, nil
}
