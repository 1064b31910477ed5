package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Open reads length bytes of an object from offset, or to its end if that comes
// first or length is negative. A body that breaks is resumed. All bytes are from
// the version named by etag, or if that is empty from the first one seen.
func Open(ctx context.Context, url, etag string, offset, length int64) (io.ReadCloser, error) {
	b := &body{ctx: ctx, url: url, etag: bareETag(etag), offset: offset, left: length}
	if err := Retry(ctx, Patience, b.connect); err != nil {
		return nil, err
	}
	return b, nil
}

// body reads a range over as many requests as it takes.
type body struct {
	ctx       context.Context
	url, etag string
	// left is negative only until the first response has told the object's size.
	offset, left int64
	exchange     *exchange
	stream       io.ReadCloser
}

func (b *body) connect() error {
	header := http.Header{"Range": {fmt.Sprintf("bytes=%d-", b.offset)}}
	if b.left >= 0 {
		// HTTP has no empty range, and the version must be checked all the same.
		header.Set("Range", fmt.Sprintf("bytes=%d-%d", b.offset, b.offset+max(b.left, 1)-1))
	}
	if b.etag != "" {
		header.Set("If-Match", `"`+b.etag+`"`)
	}
	b.exchange = newExchange(b.ctx)
	response, err := b.exchange.do(http.MethodGet, b.url, header, nil, 0) //nolint:bodyclose // Close does.
	if err == nil {
		b.stream = response.Body
		err = b.accept(response)
	}
	b.exchange.disarm()
	if err != nil {
		b.Close()
	}
	return err
}

// accept checks that a response holds the right bytes, and learns how many there are.
func (b *body) accept(response *http.Response) error {
	var first, last int64
	size := response.ContentLength
	switch response.StatusCode {
	case http.StatusRequestedRangeNotSatisfiable:
		b.left = 0
		return nil
	case http.StatusPartialContent:
		if _, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size); err != nil {
			size = -1
		}
	case http.StatusOK:
	default:
		return refusal(response)
	}
	etag := bareETag(response.Header.Get("ETag"))
	if b.etag == "" {
		b.etag = etag
	} else if etag != "" && etag != b.etag {
		return ErrChanged
	}
	if size < 0 || first != b.offset && b.offset < size {
		return errors.New("the server did not send the range that was asked for")
	}
	if rest := max(size-b.offset, 0); b.left < 0 || b.left > rest {
		b.left = rest
	}
	return nil
}

func (b *body) Read(buffer []byte) (n int, err error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	err = Retry(b.ctx, Patience, func() (err error) {
		n, err = b.readOnce(buffer)
		return err
	})
	return n, err
}

func (b *body) readOnce(buffer []byte) (int, error) {
	if b.stream == nil && b.left > 0 {
		expected := b.left
		if err := b.connect(); err != nil {
			return 0, err
		}
		if b.left != expected {
			return 0, ErrChanged
		}
	}
	if b.left == 0 {
		return 0, io.EOF
	}
	// The watchdog runs only in here, because a slow reader is no stall.
	b.exchange.arm()
	n, err := b.stream.Read(buffer[:min(int64(len(buffer)), b.left)])
	b.exchange.disarm()
	b.offset, b.left = b.offset+int64(n), b.left-int64(n)
	if err == nil {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	err = b.exchange.broken(err)
	b.Close()
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (b *body) Close() error {
	if b.stream != nil {
		b.stream.Close()
		b.stream = nil
	}
	b.exchange.end()
	return nil
}

func bareETag(etag string) string { return strings.Trim(strings.TrimPrefix(etag, "W/"), `"`) }
