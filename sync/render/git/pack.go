package git

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

// readPack unpacks a pack into memory. go-git's parser has no limit on size, so the pack is measured first, as it
// arrives.
func readPack(ctx context.Context, stream io.Reader, maxSize int64) (*memory.Storage, error) {
	var pack bytes.Buffer
	if err := measurePack(ctx, io.TeeReader(stream, &pack), maxSize); err != nil {
		return nil, err
	}
	if _, err := pack.ReadFrom(stream); err != nil {
		return nil, err
	}
	objects := memory.NewStorage()
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(bytes.NewReader(pack.Bytes())), cancellableStorage{objects, ctx.Err})
	if err != nil {
		return nil, err
	}
	_, err = parser.Parse()
	return objects, err
}

// measurePack stops at the first object that takes the unpacked size past the limit.
func measurePack(ctx context.Context, stream io.Reader, maxSize int64) error {
	scanner, size := packfile.NewScanner(stream), budget{limit: maxSize}
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if err := size.spend(int64(count) * entryCost); err != nil {
		return err
	}
	for range count {
		if err := errors.Join(ctx.Err(), measureObject(scanner, &size)); err != nil {
			return err
		}
	}
	return nil
}

func measureObject(scanner *packfile.Scanner, size *budget) error {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if err := size.spend(header.Length); err != nil {
		return err
	}
	if !header.Type.IsDelta() {
		_, _, err = scanner.NextObject(io.Discard)
		return err
	}
	var delta bytes.Buffer
	if _, _, err := scanner.NextObject(&delta); err != nil {
		return err
	}
	// A delta starts with the size of its base and that of its result.
	if _, err := binary.ReadUvarint(&delta); err != nil {
		return err
	}
	result, err := binary.ReadUvarint(&delta)
	if err != nil {
		return err
	}
	return size.spend(int64(result))
}

// cancellableStorage stops go-git's parser, which takes no context.
type cancellableStorage struct {
	*memory.Storage
	cancelled func() error
}

func (s cancellableStorage) SetEncodedObject(obj plumbing.EncodedObject) (plumbing.Hash, error) {
	if err := s.cancelled(); err != nil {
		return plumbing.ZeroHash, err
	}
	return s.Storage.SetEncodedObject(obj)
}
