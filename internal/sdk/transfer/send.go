package transfer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
)

// Ticket allows one object to be written.
type Ticket struct {
	// URLs has one entry for each part, and at least one.
	URLs []string `json:"urls"`
	// PartSize is the size of every part but the last.
	PartSize int64 `json:"part_size"`
}

// S3 allows 10,000 parts of 5 MiB to 5 GiB. Fewer, larger parts keep a Ticket small.
const (
	minPartSize = 32 << 20
	maxPartSize = 5 << 30
	usualParts  = 1000

	// MaxObjectSize is the size of the largest object that can be sent.
	MaxObjectSize = 5 << 40
)

// PartSize is the size of the parts in which an object is sent.
func PartSize(size int64) int64 {
	return min(max((size+usualParts-1)/usualParts, minPartSize), maxPartSize)
}

// Parts is the number of parts, and so of requests, in which an object is sent.
// More than one makes a multipart upload, with a request to begin and one to end.
func Parts(size int64) int { return countParts(size, PartSize(size)) }

func countParts(size, partSize int64) int { return int(max((size+partSize-1)/partSize, 1)) }

// Send uploads content, many parts at once, and returns the parts' ETags.
func Send(ctx context.Context, content io.ReaderAt, size int64, ticket Ticket, progress Progress) (etags []string, err error) {
	if ticket.PartSize <= 0 || countParts(size, ticket.PartSize) != len(ticket.URLs) {
		return nil, fmt.Errorf("upload: %d bytes do not make %d parts of %d", size, len(ticket.URLs), ticket.PartSize)
	}
	etags = make([]string, len(ticket.URLs))
	err = parallel.Each(ctx, len(etags), func(ctx context.Context, i int) error {
		at := int64(i) * ticket.PartSize
		return Retry(ctx, Patience, func() (err error) {
			part := io.NewSectionReader(content, at, min(ticket.PartSize, size-at))
			etags[i], err = sendPart(ctx, ticket.URLs[i], part, progress)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("upload: %w", err)
	}
	return etags, nil
}

func sendPart(ctx context.Context, url string, part *io.SectionReader, progress Progress) (etag string, err error) {
	exchange := newExchange(ctx)
	defer exchange.end()
	var body io.Reader = http.NoBody
	source := &partReader{left: part.Size(), exchange: exchange, progress: progress, failed: make(chan error, 1)}
	if part.Size() > 0 {
		// A bundle opens a file for each read, so reads are large.
		source.from = bufio.NewReaderSize(part, int(min(part.Size(), 256<<10)))
		body = source
	}
	response, err := exchange.do(http.MethodPut, url, http.Header{}, body, part.Size())
	if err != nil {
		select {
		case err = <-source.failed:
		default:
		}
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", refusal(response)
	}
	if etag = bareETag(response.Header.Get("ETag")); etag == "" {
		return "", errors.New("the server's answer has no ETag")
	}
	return etag, nil
}

// partReader feeds a request, and tells a local failure from the connection's.
type partReader struct {
	from     io.Reader
	left     int64
	exchange *exchange
	progress Progress
	failed   chan error
}

func (r *partReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	r.left -= int64(n)
	r.exchange.arm()
	if r.progress != nil && n > 0 {
		r.progress(int64(n))
	}
	if errors.Is(err, io.EOF) {
		if r.left == 0 {
			return n, io.EOF
		}
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		select {
		case r.failed <- err:
		default:
		}
	}
	return n, err
}
