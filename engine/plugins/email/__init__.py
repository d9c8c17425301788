"""Email: sending it through SMTP, and watching for it through IMAP."""
