package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrctl/mrctl/internal/sdk/parallel"
	"github.com/mrctl/mrctl/internal/sdk/transfer"
)

// markKey names the metadata that ties an object to the multipart upload that made it.
const markKey = "Mrctl-Upload"

// Upload is an object that is being written. An object of one part appears as
// soon as it is sent, and a larger one on Complete.
type Upload struct {
	// Ticket allows this object to be written, at this size, and nothing else.
	Ticket transfer.Ticket

	store *S3
	at    place
	size  int64
	// id and mark are empty for an object of one part.
	id, mark string
}

// BeginUpload prepares for a worker to send an object with transfer.Send.
func (s *S3) BeginUpload(ctx context.Context, address string, size int64) (*Upload, error) {
	return s.beginSigned(ctx, address, size, podClient)
}

func (s *S3) begin(ctx context.Context, address string, size int64) (*Upload, error) {
	at, err := s.locate(ctx, address)
	switch {
	case err != nil:
		return nil, err
	case at.key == at.prefix():
		return nil, fmt.Errorf("write %s: it names a folder", address)
	case size < 0 || size > transfer.MaxObjectSize:
		return nil, fmt.Errorf("write %s: an object cannot have %d bytes; the most is 5 TiB", address, size)
	}
	return &Upload{store: s, at: at, size: size}, nil
}

func (u *Upload) beginParts(ctx context.Context) error {
	u.mark = rand.Text()
	return u.store.do(ctx, "write", u.at.address, func() (err error) {
		options := minio.PutObjectOptions{UserMetadata: map[string]string{markKey: u.mark}}
		u.id, err = u.at.client.NewMultipartUpload(ctx, u.at.name, u.at.key, options)
		return err
	})
}

func (s *S3) beginSigned(ctx context.Context, address string, size int64, signer signer) (*Upload, error) {
	u, err := s.begin(ctx, address, size)
	if err == nil && transfer.Parts(size) > 1 {
		err = u.beginParts(ctx)
	}
	if err != nil {
		return nil, err
	}
	u.Ticket.PartSize = transfer.PartSize(size)
	for i := range transfer.Parts(size) {
		var query url.Values
		if u.id != "" {
			query = url.Values{"uploadId": {u.id}, "partNumber": {strconv.Itoa(i + 1)}}
		}
		length := http.Header{"Content-Length": {strconv.FormatInt(min(u.Ticket.PartSize, size-int64(i)*u.Ticket.PartSize), 10)}}
		signed, err := signer(u.at.bucket).PresignHeader(ctx, http.MethodPut, u.at.name, u.at.key, signedFor, query, length)
		if err != nil {
			return nil, u.fail(ctx, err)
		}
		u.Ticket.URLs = append(u.Ticket.URLs, signed.String())
	}
	return u, nil
}

// Complete takes the ETags that transfer.Send returned, and checks that the whole object is there.
func (u *Upload) Complete(ctx context.Context, etags []string) (Object, error) {
	if len(etags) != len(u.Ticket.URLs) {
		return Object{}, fmt.Errorf("write %s: %d of %d parts were sent", u.at.address, len(etags), len(u.Ticket.URLs))
	}
	return u.complete(ctx, etags)
}

func (u *Upload) complete(ctx context.Context, etags []string) (Object, error) {
	if u.id != "" {
		parts := make([]minio.CompletePart, len(etags))
		for i, etag := range etags {
			parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
		}
		err := u.store.do(ctx, "write", u.at.address, func() error {
			_, err := u.at.client.CompleteMultipartUpload(ctx, u.at.name, u.at.key, u.id, parts, minio.PutObjectOptions{})
			return err
		})
		// An upload is also gone when an earlier try completed it and the answer was lost.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Object{}, err
		}
	}
	info, err := u.store.head(ctx, u.at)
	if err != nil {
		return Object{}, err
	}
	if info.Size != u.size || u.id != "" && info.UserMetadata[markKey] != u.mark || u.id == "" && info.ETag != etags[0] {
		return Object{}, fmt.Errorf("write %s: the stored object is not the one that was sent", u.at.address)
	}
	return Object{Address: u.at.address, Size: info.Size, Version: info.ETag}, nil
}

// Abort drops the parts of an unfinished upload. It leaves an object that has already appeared.
func (u *Upload) Abort(ctx context.Context) error {
	if u.id == "" {
		return nil
	}
	err := u.store.do(ctx, "abort the upload of", u.at.address, func() error {
		return u.at.client.AbortMultipartUpload(ctx, u.at.name, u.at.key, u.id)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// fail aborts the upload, also after an interrupt, and returns its cause. RemoveAll gets the parts that stay.
func (u *Upload) fail(ctx context.Context, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_ = u.Abort(ctx)
	return fmt.Errorf("write %s: %w", u.at.address, cause)
}

// finish ends an upload whose parts mrctl sent itself, with the outcome err.
func (u *Upload) finish(ctx context.Context, etags []string, err error) (Object, error) {
	switch {
	case err != nil:
		return Object{}, u.fail(ctx, err)
	case u.id == "":
		return Object{Address: u.at.address, Size: u.size, Version: etags[0]}, nil
	}
	return u.complete(ctx, etags)
}

func (s *S3) abortUploads(ctx context.Context, folder place) error {
	var page minio.ListMultipartUploadsResult
	for more := true; more; more = page.IsTruncated {
		afterKey, afterID := page.NextKeyMarker, page.NextUploadIDMarker
		err := s.do(ctx, "list the uploads in", folder.address, func() (err error) {
			page, err = folder.client.ListMultipartUploads(ctx, folder.name, folder.prefix(), afterKey, afterID, "", 1000)
			return err
		})
		if errors.Is(err, fs.ErrPermission) {
			return nil // This right is often withheld where a lifecycle rule does the job.
		}
		if err != nil {
			return err
		}
		err = parallel.Each(ctx, len(page.Uploads), func(ctx context.Context, i int) error {
			key := page.Uploads[i].Key
			at := place{folder.bucket, key, "s3://" + folder.name + "/" + key}
			return (&Upload{store: s, at: at, id: page.Uploads[i].UploadID}).Abort(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Put implements Store. It holds one part in memory at a time.
func (s *S3) Put(ctx context.Context, address string, content io.Reader, size int64) (Object, error) {
	u, err := s.beginSigned(ctx, address, size, ownClient)
	if err != nil {
		return Object{}, err
	}
	etags, err := sendInOrder(ctx, content, size, u.Ticket)
	return u.finish(ctx, etags, err)
}

func sendInOrder(ctx context.Context, content io.Reader, size int64, ticket transfer.Ticket) (etags []string, err error) {
	for _, address := range ticket.URLs {
		length := min(ticket.PartSize, size)
		size -= length
		// A failed request may still be reading its part, so the next gets its own.
		part := bytes.NewBuffer(make([]byte, 0, length+bytes.MinRead))
		if err := copyExactly(ctx, part, content, length); err != nil {
			return nil, err
		}
		one := transfer.Ticket{URLs: []string{address}, PartSize: ticket.PartSize}
		etag, err := transfer.Send(ctx, bytes.NewReader(part.Bytes()), length, one, nil)
		if err != nil {
			return nil, err
		}
		etags = append(etags, etag...)
	}
	return etags, nil
}
