"""What a fit returns: data and thin accessors."""
