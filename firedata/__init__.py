"""firedata"""
