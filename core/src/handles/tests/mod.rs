//! Tests of the table and the book.
