package git

import (
	"errors"
	"fmt"
	"io"
)

// entryCost is about the memory that an object or a directory entry takes beyond its content.
const entryCost = 256

var errTooLarge = errors.New("the repository is too large")

// budget counts bytes against RepositoryOptions.MaxSize.
type budget struct{ limit, spent int64 }

func (b *budget) spend(size int64) error {
	if size < 0 || size > b.limit-b.spent {
		return fmt.Errorf("%w: it takes more than the limit of %d bytes (MaxSize)", errTooLarge, b.limit)
	}
	b.spent += size
	return nil
}

// limitedReader fails at its limit, where an io.LimitedReader would pretend that the input has ended.
type limitedReader struct {
	reader io.Reader
	budget budget
	err    error
}

func limitReader(reader io.Reader, limit int64) io.Reader {
	return &limitedReader{reader: reader, budget: budget{limit: limit}}
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if l.err != nil {
		return 0, l.err
	}
	n, err := l.reader.Read(p)
	if l.err = l.budget.spend(int64(n)); l.err != nil {
		return 0, l.err
	}
	return n, err
}
