"""Twilio and SendGrid."""
