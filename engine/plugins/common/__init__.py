"""What several families of types share. No type lives here."""
